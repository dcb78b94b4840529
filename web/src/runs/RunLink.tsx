import { graphql } from "../api/generated";
import type { RunState, RunSummaryFragment } from "../api/generated/graphql";
import { linkTo, useRoute } from "../route";
import { moment, words } from "../ui/format";
import { Mark } from "../ui/Status";

graphql(`
  fragment RunSummary on Run {
    id
    state
    service
    verb
    createdAt
  }
`);

export const isUnderWay = (run?: { state: RunState } | null) => run?.state === "QUEUED" || run?.state === "RUNNING";

export const titleOf = (run: RunSummaryFragment) => `${words(run.verb)} ${run.service}`;

export function RunLink({ run, current }: { run: RunSummaryFragment; current?: boolean }) {
  const { view } = useRoute();
  return (
    <a href={linkTo(view === "runs" ? { run: run.id } : { view: "runs", run: run.id })} aria-current={current}>
      <Mark state={run.state} /> <span className="grow">{titleOf(run)}</span> <small>{moment(run.createdAt)}</small>
    </a>
  );
}
