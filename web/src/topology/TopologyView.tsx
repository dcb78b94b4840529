import { History as HistoryIcon, Rocket, X } from "lucide-react";
import { useMemo } from "react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import { Filters } from "../instances/Filters";
import { InstancePanel } from "../instances/InstancePanel";
import { go, linkTo, useRoute, type Route } from "../route";
import { RunBanner } from "../runs/RunBanner";
import { useSettled } from "../ui/form";
import { number, plural } from "../ui/format";
import { useKeys } from "../ui/keys";
import { Answered, Empty } from "../ui/Notice";
import { conditionOf } from "../ui/Status";
import { Canvas } from "./Canvas";
import { withDependents, type Graph, type Instance } from "./fold";
import { History, PastPanel } from "./History";
import { ServicePanel } from "./ServicePanel";
import { Matches, Services } from "./Sidebar";

const Topology = graphql(`
  query Topology($service: String, $at: String) {
    topology(service: $service, atCursor: $at) {
      cursor
      truncated
      nodes {
        id
        address
        service
        node
        type
        state
        healthy
        cordoned
      }
      edges {
        source
        target
        kind
        requirement
      }
    }
  }
`);

const Impact = graphql(`
  query Impact($address: String!) {
    instance(address: $address) {
      id
      impact(first: 1000) {
        totalCount
        nodes {
          id
        }
      }
    }
  }
`);

export function TopologyView() {
  const route = useRoute();
  const { service, instance, search, state, type } = route;
  const at = useSettled(route.at, 120);
  const query = useAnswer(Topology, { service, at }, { keep: at !== undefined, fixed: at !== undefined });
  const graph = query.data?.topology;
  const matches = useMemo(
    () => (search || state || type ? graph?.nodes.filter(passes({ search, state, type })) : undefined),
    [graph, search, state, type],
  );
  const types = useMemo(() => [...new Set(graph?.nodes.map((node) => node.type))].sort(), [graph]);
  const impact = useImpact(graph);
  const lit = useMemo(() => impact?.ids ?? (matches && new Set(matches.map((node) => node.id))), [impact, matches]);
  const toggleHistory = () => go({ at: route.at ? undefined : graph?.cursor, impact: undefined, run: undefined });
  useKeys({ h: toggleHistory, Escape: () => go({ instance: undefined, impact: undefined }) });
  return (
    <main className="split">
      <aside className="side">
        <Filters types={types} />
        {matches ? <Matches instances={matches} /> : <Services />}
      </aside>
      <section className="stage">
        <div className="toolbar">
          <h1>{service ?? "All services"}</h1>
          {graph && <span className="muted">{census(graph, service)}</span>}
          {impact && (
            <a className="chip" href={linkTo({ impact: undefined })}>
              {plural(impact.count, "instance")} affected by {instance} <X aria-label="Stop showing the impact" />
            </a>
          )}
          <button aria-pressed={route.at !== undefined} onClick={toggleHistory}>
            <HistoryIcon /> History
          </button>
        </div>
        {route.run && <RunBanner id={route.run} />}
        {graph?.truncated && (
          <p className="notice warn">
            Only the first {number(graph.nodes.length)} instances are drawn. Choose a service, or{" "}
            <a href={linkTo({ view: "instances", service })}>search all instances</a>.
          </p>
        )}
        <div className="canvas">
          <Answered query={query}>
            {({ topology }) => (topology.nodes.length > 0 ? <Canvas graph={topology} lit={lit} /> : <Nothing />)}
          </Answered>
        </div>
        {route.at && <History at={route.at} />}
      </section>
      {at ? (
        <PastPanel at={at} />
      ) : instance ? (
        <InstancePanel key={instance} address={instance} />
      ) : (
        service && <ServicePanel key={service} name={service} />
      )}
    </main>
  );
}

function census({ nodes, edges }: Graph, service?: string): string {
  const others = service ? nodes.filter((node) => node.service !== service).length : 0;
  const relationships = plural(edges.filter((edge) => edge.kind !== "IMPLEMENTS").length, "relationship");
  return `${plural(nodes.length - others, "instance")}${others > 0 ? `, and ${number(others)} that it uses` : ""} · ${relationships}`;
}

function passes({ search = "", state, type }: Partial<Route>) {
  const text = search.trim().toLowerCase();
  return (instance: Instance) =>
    (!state || instance.state === state || conditionOf(instance) === state) &&
    (!type || instance.type === type) &&
    (instance.address.toLowerCase().includes(text) || instance.type.toLowerCase().includes(text));
}

/** The server gives the count and one page. The graph's own edges light the rest, with no further request. */
function useImpact(graph?: Graph) {
  const { instance = "", impact } = useRoute();
  const enabled = Boolean(instance && impact);
  const found = useAnswer(Impact, { address: instance }, { enabled }).data?.instance;
  return useMemo(() => {
    if (!enabled || !graph || !found) return undefined;
    return {
      count: found.impact.totalCount,
      ids: withDependents(
        graph,
        [found, ...found.impact.nodes].map((node) => node.id),
      ),
    };
  }, [enabled, graph, found]);
}

function Nothing() {
  const { service, env, at } = useRoute();
  if (at) return <Empty title="Nothing was deployed at this moment">Move the slider to another.</Empty>;
  if (service) {
    return (
      <Empty title={`${service} has no instances`}>
        <a href={linkTo({ view: "topology" })}>Show all services</a>
      </Empty>
    );
  }
  return (
    <Empty title={`Nothing is deployed in ${env}`}>
      <p>
        Deploy a template from the catalog, or run <code>inventory deploy SERVICE FILE</code>. It appears here as it
        starts.
      </p>
      <a className="button primary" href={linkTo({ view: "catalog" })}>
        <Rocket /> Open the catalog
      </a>
    </Empty>
  );
}
