import { useEffect } from "react";

/** Acts on single keys, except while the user is typing or a dialog is open. */
export function useKeys(actions: Record<string, () => void>) {
  useEffect(() => {
    const pressed = (event: KeyboardEvent) => {
      const action = actions[event.key];
      const typing =
        event.target instanceof Element && event.target.closest("input:not([type=range]), textarea, select");
      if (!action || typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
        return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  });
}
