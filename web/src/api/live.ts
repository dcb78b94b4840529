// Keeps every answer on the screen current by following the environment's events.
import { useEffect, useState } from "react";
import { cache } from "./cache";
import { ask, follow } from "./client";
import { graphql } from "./generated";

const LatestEvent = graphql(`
  query LatestEvent {
    events(newestFirst: true, first: 1) {
      nodes {
        cursor
      }
    }
  }
`);

const Events = graphql(`
  subscription Events($after: String) {
    events(after: $after) {
      cursor
    }
  }
`);

const pause = (milliseconds: number) => new Promise((done) => setTimeout(done, milliseconds));

/** Runs work again, after a pause, each time that it fails. */
export async function persist(signal: AbortSignal, work: () => Promise<void>, failed?: () => void) {
  while (!signal.aborted) {
    try {
      return await work();
    } catch {
      if (!signal.aborted) failed?.();
      await pause(2000);
    }
  }
}

/** One answer that was held up must not leave the page behind for long. */
const longestPause = 3000;

let stale = false;
let refreshing = false;

/** Asks again for all that is shown. In a burst of calls it rests three times as long as the answers took. */
export async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    // A request that is under way may have been answered before the change, so it needs another round.
    stale = cache.isFetching() > 0;
    const start = performance.now();
    await cache.invalidateQueries({ refetchType: document.hidden ? "none" : "active" }, { cancelRefetch: false });
    await pause(Math.min(longestPause, Math.max(200, 3 * (performance.now() - start))));
  }
  refreshing = false;
}

/** Follows events while the caller is mounted, and says whether the server can be reached. */
export function useLive(): boolean {
  const [live, setLive] = useState(true);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const listen = async () => {
      const { events } = await ask(LatestEvent, {}, signal);
      setLive(true);
      // What is shown may have been read before that event.
      void refresh();
      await follow(Events, { after: events.nodes[0]?.cursor ?? "0" }, signal, refresh);
      throw new Error("the server ended the feed");
    };
    void persist(signal, listen, () => setLive(false));
    return () => controller.abort();
  }, []);
  return live;
}
