import { useState } from "react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { RunState } from "../api/generated/graphql";
import { go, linkTo, useRoute } from "../route";
import { useSettled } from "../ui/form";
import { Answered, Empty } from "../ui/Notice";
import { SearchBox, StateChoice } from "../ui/Search";
import { RunDetail } from "./RunDetail";
import { isUnderWay, RunLink } from "./RunLink";

const Runs = graphql(`
  query Runs($service: String, $state: RunState, $first: Int!) {
    runs(service: $service, state: $state, first: $first) {
      nodes {
        ...RunSummary
      }
      pageInfo {
        hasNextPage
      }
    }
  }
`);

const states: RunState[] = ["RUNNING", "QUEUED", "FAILED", "CANCELLED", "SUCCEEDED"];
const maxRuns = 1000;

export function RunsView() {
  const route = useRoute();
  const [first, setFirst] = useState(100);
  const filter = { service: useSettled(route.service), state: states.find((state) => state === route.state) };
  const query = useAnswer(
    Runs,
    { ...filter, first },
    { keep: true, every: ({ runs }) => runs.nodes.some(isUnderWay) && 2000 },
  );
  const chosen = route.run ?? query.data?.runs.nodes[0]?.id;
  return (
    <main className="split">
      <aside className="side">
        <search className="filters">
          <SearchBox label="A service's name" value={route.service} set={(service) => go({ service }, "replace")} />
          <StateChoice among={states} />
        </search>
        <Answered query={query}>
          {({ runs }) => (
            <nav className="list" aria-label="Runs">
              {runs.nodes.map((run) => (
                <RunLink key={run.id} run={run} current={run.id === chosen} />
              ))}
              {runs.pageInfo.hasNextPage && first < maxRuns && (
                <button onClick={() => setFirst(maxRuns)}>Show earlier runs</button>
              )}
            </nav>
          )}
        </Answered>
      </aside>
      {chosen && <RunDetail key={chosen} id={chosen} />}
      {!chosen && query.data && (
        <Empty title="No run is found">
          <p>
            Every change makes one. <a href={linkTo({ view: "runs" })}>Clear the filters</a>, or{" "}
            <a href={linkTo({ view: "catalog" })}>deploy a template</a>.
          </p>
        </Empty>
      )}
    </main>
  );
}
