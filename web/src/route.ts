// All that says what is on the screen lives in the address's fragment, so any view can be shared as a link.
import { useMemo, useSyncExternalStore } from "react";

export const views = ["topology", "instances", "runs", "catalog", "explorer"] as const;
export type View = (typeof views)[number];

export interface Route {
  view: View;
  env: string;
  service?: string;
  instance?: string;
  /** Set to light up all that depends on the instance. */
  impact?: string;
  /** The requirement of the instance whose matching is explained. */
  why?: string;
  /** The folded boxes that are open, one to a line. */
  open?: string;
  /** The cursor of the event after which the past is shown. */
  at?: string;
  search?: string;
  state?: string;
  type?: string;
  filter?: string;
  run?: string;
  template?: string;
}

function parse(hash: string): Route {
  const [path = "", query] = hash.split("?", 2);
  const view = views.find((name) => path === `#/${name}`) ?? "topology";
  return { env: "default", ...Object.fromEntries(new URLSearchParams(query)), view };
}

export function currentRoute(): Route {
  return parse(location.hash);
}

/** The link to a route. A change that names a view starts afresh; any other keeps what it does not name. */
export function linkTo(change: Partial<Route>): string {
  const now = currentRoute();
  const { view, ...rest } = { ...(change.view ? { view: change.view, env: now.env } : now), ...change };
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(rest)) {
    if (value && !(key === "env" && value === "default")) query.set(key, value);
  }
  return `#/${view}${query.size > 0 ? `?${query}` : ""}`;
}

/** Goes to a route. Typing and dragging replace the history's entry, so that Back skips them. */
export function go(change: Partial<Route>, how: "push" | "replace" = "push") {
  history[how === "push" ? "pushState" : "replaceState"](null, "", linkTo(change));
  dispatchEvent(new Event("hashchange"));
}

function subscribe(changed: () => void) {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parse(hash), [hash]);
}
