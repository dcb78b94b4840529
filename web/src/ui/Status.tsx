// Every state is shown by a shape as well as a colour.
import { Ban, CircleCheck, CircleDashed, LoaderCircle, OctagonX, TriangleAlert, type LucideIcon } from "lucide-react";
import type { InstanceState, RunState, ServiceState, StepState } from "../api/generated/graphql";
import { words } from "./format";

/** From the one that most needs attention. */
export const tones = ["bad", "warn", "busy", "idle", "held", "good"] as const;
export type Tone = (typeof tones)[number];

export type State = InstanceState | ServiceState | RunState | StepState | "UNHEALTHY" | "CORDONED";

const toneOfState: Record<State, Tone> = {
  INITIAL: "idle",
  CREATING: "busy",
  CREATED: "idle",
  CONFIGURING: "busy",
  CONFIGURED: "idle",
  STARTING: "busy",
  STARTED: "good",
  STOPPING: "busy",
  DELETING: "busy",
  ERROR: "bad",
  UNHEALTHY: "warn",
  CORDONED: "held",
  CHANGING: "busy",
  ACTIVE: "good",
  DEGRADED: "warn",
  FAILED: "bad",
  QUEUED: "idle",
  RUNNING: "busy",
  SUCCEEDED: "good",
  CANCELLED: "held",
  PENDING: "idle",
  SKIPPED: "held",
};

const shapes: Record<Tone, LucideIcon> = {
  bad: OctagonX,
  warn: TriangleAlert,
  busy: LoaderCircle,
  idle: CircleDashed,
  held: Ban,
  good: CircleCheck,
};

export const toneOf = (state: State) => toneOfState[state];

/** An instance's state, or what is amiss with one that is started. */
export function conditionOf(instance: { state: InstanceState; healthy: boolean; cordoned: boolean }): State {
  if (instance.state !== "STARTED") return instance.state;
  if (!instance.healthy) return "UNHEALTHY";
  return instance.cordoned ? "CORDONED" : "STARTED";
}

export function Mark({ state }: { state: State }) {
  const Shape = shapes[toneOf(state)];
  return <Shape className={`mark ${toneOf(state)}`} role="img" aria-label={words(state)} />;
}

export function Badge({ state }: { state: State }) {
  const Shape = shapes[toneOf(state)];
  return (
    <span className={`badge ${toneOf(state)}`}>
      <Shape className={`mark ${toneOf(state)}`} /> {words(state)}
    </span>
  );
}

/** A bar of parts, each as wide as its share of the total. */
export function Bar({ total, parts }: { total: number; parts: [Tone, number][] }) {
  return (
    <span className="bar">
      {parts.map(
        ([tone, amount], i) =>
          amount > 0 && <span key={i} className={tone} style={{ width: `${(100 * amount) / total}%` }} />,
      )}
    </span>
  );
}
