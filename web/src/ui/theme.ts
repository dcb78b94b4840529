// The theme follows the system until one is chosen.
import { useSyncExternalStore } from "react";

export type Theme = "light" | "dark";

const key = "inventory.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function current(): Theme {
  const chosen = localStorage.getItem(key);
  return (chosen ? chosen === "dark" : system.matches) ? "dark" : "light";
}

function apply() {
  document.documentElement.style.colorScheme = current();
  dispatchEvent(new Event("themechange"));
}

system.addEventListener("change", apply);
apply();

export function setTheme(theme: Theme) {
  localStorage.setItem(key, theme);
  apply();
}

function subscribe(changed: () => void) {
  addEventListener("themechange", changed);
  return () => removeEventListener("themechange", changed);
}

export function useTheme(): Theme {
  return useSyncExternalStore(subscribe, current);
}
