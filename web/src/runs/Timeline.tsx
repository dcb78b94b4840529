// A run's operations along time, one row for each instance and relationship.
import { graphql } from "../api/generated";
import type { StepFragment as Step } from "../api/generated/graphql";
import { groupBy } from "../groupBy";
import { duration, words } from "../ui/format";
import { Mark, toneOf } from "../ui/Status";

graphql(`
  fragment Step on Step {
    index
    name
    address
    target
    state
    attempts
    startedAt
    finishedAt
  }
`);

interface Props {
  steps: Step[];
  underWay: boolean;
  chosen?: number;
  choose: (step: Step) => void;
}

/** An instance's relationships are worked on side by side, so each has a row of its own. */
const laneOf = ({ address, target }: Step) => (target ? `${address} → ${target}` : (address ?? "the service"));

function stateOf(steps: Step[]): Step["state"] {
  const order = ["FAILED", "RUNNING", "PENDING", "SUCCEEDED"] as const;
  return order.find((state) => steps.some((step) => step.state === state)) ?? "SKIPPED";
}

export function Timeline({ steps, underWay, chosen, choose }: Props) {
  const times = steps
    .flatMap((step) => [step.startedAt, step.finishedAt])
    .flatMap((time) => (time ? [Date.parse(time)] : []));
  const start = Math.min(...times, Date.now());
  const end = Math.max(...times, underWay ? Date.now() : 0, start + 1);
  const percent = (milliseconds: number) => `${(100 * milliseconds) / (end - start)}%`;
  return (
    <div className="timeline">
      <div className="lane axis">
        <span />
        <span className="row">
          {[0, 1, 2, 3, 4].map((quarter) => (
            <small key={quarter}>{duration((quarter * (end - start)) / 4)}</small>
          ))}
        </span>
      </div>
      {[...groupBy(steps, laneOf)].map(([address, own]) => (
        <div className="lane" key={address}>
          <span className="row">
            <Mark state={stateOf(own)} />{" "}
            <span className="grow" title={address}>
              {address}
            </span>
          </span>
          <span className="track">
            {own.map((step) => {
              if (!step.startedAt) return null;
              const from = Date.parse(step.startedAt);
              const took = (step.finishedAt ? Date.parse(step.finishedAt) : end) - from;
              return (
                <button
                  key={step.index}
                  className={toneOf(step.state)}
                  style={{ left: percent(from - start), width: percent(took) }}
                  title={`${step.name}: ${words(step.state)}, ${duration(took)}${step.attempts > 1 ? `, attempt ${step.attempts}` : ""}`}
                  aria-label={`${address} ${step.name}, ${words(step.state)}`}
                  aria-pressed={step.index === chosen}
                  onClick={() => choose(step)}
                >
                  <span>{step.name}</span>
                </button>
              );
            })}
          </span>
        </div>
      ))}
    </div>
  );
}
