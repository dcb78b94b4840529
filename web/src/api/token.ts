// The token lasts as long as the tab, unless its owner asks to be remembered.
import { useSyncExternalStore } from "react";

const key = "inventory.token";

export function storedToken(): string | null {
  return sessionStorage.getItem(key) ?? localStorage.getItem(key);
}

export function signIn(token: string, remember: boolean) {
  (remember ? localStorage : sessionStorage).setItem(key, token);
  dispatchEvent(new Event("storage"));
}

export function signOut() {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
  dispatchEvent(new Event("storage"));
}

/** Signs in from a link that ends in #token=…, and takes the token out of the address. */
export function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", "#/topology");
  signIn(token, false);
}

function subscribe(changed: () => void) {
  addEventListener("storage", changed);
  return () => removeEventListener("storage", changed);
}

export function useToken(): string | null {
  return useSyncExternalStore(subscribe, storedToken);
}
