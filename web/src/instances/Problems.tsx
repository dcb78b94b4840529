import { graphql } from "../api/generated";
import type { ProblemFragment } from "../api/generated/graphql";
import { linkTo } from "../route";
import { words } from "../ui/format";

graphql(`
  fragment Problem on Problem {
    address
    requirement
    kind
    reason
  }
`);

export function Problems({ of }: { of: ProblemFragment[] }) {
  return of.map(({ address, requirement, kind, reason }, i) => (
    <div key={i} className={`notice ${kind === "OPTIONAL" ? "idle" : "warn"}`}>
      <p className="row">
        <strong>
          {address}: {requirement} is {words(kind)}
        </strong>
        <a href={linkTo({ instance: address, why: requirement })}>Why?</a>
      </p>
      <p className="message">{reason}</p>
    </div>
  ));
}
