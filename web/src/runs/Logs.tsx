import { memo, useEffect, useRef, useState } from "react";
import { follow } from "../api/client";
import { graphql } from "../api/generated";
import type { LogsSubscription } from "../api/generated/graphql";
import { persist } from "../api/live";
import { moment, number } from "../ui/format";

const LogFeed = graphql(`
  subscription Logs($run: ID!, $step: Int, $after: String) {
    logs(run: $run, step: $step, after: $after) {
      cursor
      address
      operation
      at
      text
    }
  }
`);

type Entry = LogsSubscription["logs"];

const maxEntries = 2000;
/** Entries that arrive within this many milliseconds are drawn together. */
const batch = 200;

/** Colour codes would show as noise. */
const plain = (text: string) => text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").trimEnd();

/** The last entries of a log. The feed ends with the run, and goes on from its cursor if that is resumed. */
function useLog(run: string, step: number | undefined, underWay: boolean): Entry[] {
  const [shown, setShown] = useState<Entry[]>([]);
  const received = useRef<Entry[]>([]).current;
  useEffect(() => {
    const controller = new AbortController();
    let due = false;
    const take = ({ logs }: LogsSubscription) => {
      if (received.push(logs) > 2 * maxEntries) received.splice(0, maxEntries);
      if (due) return;
      due = true;
      setTimeout(() => {
        due = false;
        setShown(received.slice(-maxEntries));
      }, batch);
    };
    void persist(controller.signal, () =>
      follow(LogFeed, { run, step, after: received.at(-1)?.cursor }, controller.signal, take),
    );
    return () => controller.abort();
  }, [run, step, underWay, received]);
  return shown;
}

export function Logs({ run, step, underWay }: { run: string; step?: number; underWay: boolean }) {
  const entries = useLog(run, step, underWay);
  return (
    // The box is laid out from its end, so it follows new lines until the reader scrolls back.
    <div className="log" role="log" aria-label="Log" tabIndex={0}>
      <div>
        {entries.length === 0 && <p className="muted">Nothing has been printed.</p>}
        {entries.length === maxEntries && (
          <p className="muted">
            These are the last {number(maxEntries)} entries. <code>inventory logs</code> prints all.
          </p>
        )}
        {entries.map((entry) => (
          <Line key={entry.cursor} of={entry} />
        ))}
      </div>
    </div>
  );
}

const Line = memo(function Line({ of: { at, address, operation, text } }: { of: Entry }) {
  return (
    <p>
      <span className="muted">{moment(at)}</span>{" "}
      <span className="source">
        {address} {operation}
      </span>{" "}
      <span>{plain(text)}</span>
    </p>
  );
});
