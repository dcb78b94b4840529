import { graphql } from "../api/generated";
import type { Action, ChangeFragment, DifferenceFragment } from "../api/generated/graphql";
import { number, plural, valueText, words } from "../ui/format";
import type { Tone } from "../ui/Status";
import { Rest } from "../ui/Values";

graphql(`
  fragment Difference on Difference {
    action
    address
    type
    reason
    values {
      name
      old
      new
      known
    }
  }
`);

const looks: Record<Action, [sign: string, tone: Tone]> = {
  CREATE: ["+", "good"],
  SELECT: ["=", "good"],
  MODIFY: ["~", "busy"],
  RELINK: ["→", "busy"],
  FINISH: ["»", "busy"],
  RESTART: ["↻", "warn"],
  REPLACE: ["±", "bad"],
  DELETE: ["−", "bad"],
  FORGET: ["−", "bad"],
};

/** Up to this many differences are shown with their values. */
const maxUnfolded = 4;

export const destroys = (change: ChangeFragment) =>
  change.plan?.summary.some(({ action }) => looks[action][1] === "bad");

export function Plan({ change: { plan, warnings } }: { change: ChangeFragment }) {
  if (!plan)
    return <p className="notice idle">The service has a run under way, so this is planned when its turn comes.</p>;
  return (
    <section className="stack" aria-label="Plan">
      <p className="actions">
        {plan.summary.map(({ action, count }) => (
          <span key={action} className={`badge ${looks[action][1]}`}>
            {number(count)} to {words(action)}
          </span>
        ))}
        {/* A workflow's steps may plan changes of their own, so only a plan with no steps is sure to change none. */}
        {plan.summary.length + plan.stepCount === 0 && <span>No instance is made, changed or deleted.</span>}
        {plan.stepCount > 0 && <span className="muted">{plural(plan.stepCount, "step")} to run</span>}
      </p>
      {plan.affected.length > 0 && <p className="notice warn">This also affects {plan.affected.join(", ")}.</p>}
      {[...plan.notes, ...warnings].map((note, i) => (
        <p key={i} className="notice idle message">
          {note}
        </p>
      ))}
      <PlanDifferences of={plan} />
    </section>
  );
}

/** The differences that were read of a plan, and how many more it has. */
export function PlanDifferences({
  of: plan,
}: {
  of: { differences: DifferenceFragment[]; summary: { count: number }[] };
}) {
  return (
    <>
      {" "}
      <Differences of={plan.differences} />
      <Rest shown={plan.differences.length} total={plan.summary.reduce((sum, { count }) => sum + count, 0)} />
    </>
  );
}

export function Differences({ of }: { of: DifferenceFragment[] }) {
  return (
    <div className="differences">
      {of.map(({ action, address, type, reason, values }, i) => (
        <details key={i} open={of.length <= maxUnfolded}>
          <summary>
            <span className={`sign ${looks[action][1]}`} role="img" aria-label={words(action)}>
              {looks[action][0]}
            </span>
            <strong>{address}</strong> <span className="muted">{reason || type}</span>
          </summary>
          <ValueChanges of={values} />
        </details>
      ))}
    </div>
  );
}

export function ValueChanges({ of }: { of: DifferenceFragment["values"] }) {
  return (
    <dl className="pairs">
      {of.map((change) => (
        <div key={change.name}>
          <dt>{change.name}</dt>
          <dd className="value">
            {change.old != null && <del>{valueText(change.old)}</del>}{" "}
            {change.known ? change.new != null && valueText(change.new) : <i className="muted">known once it runs</i>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
