import { X } from "lucide-react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { Progress as Counts } from "../api/generated/graphql";
import { linkTo } from "../route";
import { number, plural } from "../ui/format";
import { Badge, Bar } from "../ui/Status";
import { isUnderWay, titleOf } from "./RunLink";

const RunProgress = graphql(`
  query RunProgress($id: ID!) {
    run(id: $id) {
      ...RunSummary
      progress {
        total
        done
        running
        failed
      }
    }
  }
`);

/** The run that the user has just started, above the graph that it is changing. */
export function RunBanner({ id }: { id: string }) {
  const run = useAnswer(RunProgress, { id }, { every: ({ run }) => isUnderWay(run) && 1000 }).data?.run;
  if (!run) return null;
  return (
    <div className="toolbar banner" role="status" aria-label="Run">
      <Badge state={run.state} /> <strong>{titleOf(run)}</strong>
      <Progress of={run.progress} />
      <a href={linkTo({ view: "runs", run: id })}>{run.state === "FAILED" ? "See why" : "Steps and logs"}</a>
      <a className="button icon" title="Hide" href={linkTo({ run: undefined })}>
        <X />
      </a>
    </div>
  );
}

export function Progress({ of: { total, done, running, failed } }: { of: Counts }) {
  if (total === 0) return <span className="grow" />;
  return (
    <span className="row grow">
      <Bar
        total={total}
        parts={[
          ["good", done],
          ["busy", running],
          ["bad", failed],
        ]}
      />
      <span className="muted steps">
        {number(done)} of {plural(total, "step")}
      </span>
    </span>
  );
}
