// A table that the server filters and pages, for inventories of any size.
import { useState } from "react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { InstanceFilter } from "../api/generated/graphql";
import { go, linkTo, useRoute, type Route } from "../route";
import { onSubmit, useSettled } from "../ui/form";
import { number, plural } from "../ui/format";
import { useKeys } from "../ui/keys";
import { Answered, Empty } from "../ui/Notice";
import { Badge, conditionOf } from "../ui/Status";
import { Filters, filterStates } from "./Filters";
import { InstancePanel } from "./InstancePanel";

const InstanceTypes = graphql(`
  query InstanceTypes {
    instanceTypes {
      name
      ancestors
    }
  }
`);

const InstancePage = graphql(`
  query InstancePage($where: InstanceFilter, $after: String) {
    instances(where: $where, first: 100, after: $after) {
      totalCount
      pageInfo {
        hasNextPage
        endCursor
      }
      nodes {
        ...InstanceSummary
        type
        dependentCount
        host {
          address
        }
      }
    }
  }
`);

function whereOf({ service, search, type, filter, state }: Route): InstanceFilter {
  const where = { service, search: search?.trim(), type, nodeFilter: filter };
  const known = filterStates.find((name) => name === state);
  if (known === "UNHEALTHY") return { ...where, healthy: false };
  return known === "CORDONED" ? { ...where, cordoned: true } : { ...where, state: known };
}

export function InstancesView() {
  const route = useRoute();
  const where = whereOf({ ...route, search: useSettled(route.search) });
  const types = useAnswer(InstanceTypes, {}).data?.instanceTypes.flatMap((type) => [type.name, ...type.ancestors]);
  useKeys({ Escape: () => go({ instance: undefined }) });
  return (
    <main className="split">
      <section className="stage">
        <div className="toolbar">
          <Filters types={[...new Set(types)].sort()} />
          <form className="row grow" onSubmit={onSubmit((form) => go({ filter: String(form.get("filter")).trim() }))}>
            <input
              key={route.filter}
              className="grow value"
              name="filter"
              aria-label="Node filter"
              defaultValue={route.filter}
              placeholder="$equal: [ { $get_property: [ SELF, zone ] }, east ]"
            />
            <button>Apply node filter</button>
          </form>
          {route.service && (
            <a className="chip" href={linkTo({ service: undefined })} title="Show all services">
              in {route.service} ×
            </a>
          )}
        </div>
        <Table key={JSON.stringify(where)} where={where} />
      </section>
      {route.instance && <InstancePanel key={route.instance} address={route.instance} />}
    </main>
  );
}

function Table({ where }: { where: InstanceFilter }) {
  const { instance } = useRoute();
  const [cursors, setCursors] = useState<string[]>([]);
  const query = useAnswer(InstancePage, { where, after: cursors.at(-1) }, { keep: true });
  return (
    <Answered query={query}>
      {({ instances: { nodes, totalCount, pageInfo } }) =>
        totalCount === 0 ? (
          <Empty title="No instance is found">
            <p>
              <a href={linkTo({ view: "instances" })}>Clear the filters</a>, or{" "}
              <a href={linkTo({ view: "catalog" })}>deploy a template</a>.
            </p>
          </Empty>
        ) : (
          <>
            <div className="scroll" key={cursors.length}>
              <table>
                <thead>
                  <tr>
                    <th>Address</th>
                    <th>State</th>
                    <th>Type</th>
                    <th>Host</th>
                    <th className="number">Dependents</th>
                  </tr>
                </thead>
                <tbody>
                  {nodes.map((node) => (
                    <tr key={node.address} aria-current={node.address === instance}>
                      <td>
                        <a href={linkTo({ instance: node.address })}>{node.address}</a>
                      </td>
                      <td>
                        <Badge state={conditionOf(node)} />
                      </td>
                      <td>{node.type}</td>
                      <td>{node.host && <a href={linkTo({ instance: node.host.address })}>{node.host.address}</a>}</td>
                      <td className="number">{number(node.dependentCount)}</td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
            <footer className="toolbar">
              <span className="grow muted">
                {plural(totalCount, "instance")} · page {cursors.length + 1}
              </span>
              <button disabled={cursors.length === 0} onClick={() => setCursors(cursors.slice(0, -1))}>
                Previous
              </button>
              <button
                disabled={!pageInfo.hasNextPage || query.isPlaceholderData}
                onClick={() => setCursors([...cursors, pageInfo.endCursor ?? ""])}
              >
                Next
              </button>
            </footer>
          </>
        )
      }
    </Answered>
  );
}
