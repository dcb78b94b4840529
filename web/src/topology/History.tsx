// The time slider, and the panel that says what happened at the moment that it points to.
import { useInfiniteQuery } from "@tanstack/react-query";
import { useAnswer, useScope } from "../api/cache";
import { ask } from "../api/client";
import { graphql } from "../api/generated";
import { Differences } from "../change/Plan";
import { Holdings } from "../instances/Holdings";
import { go, linkTo, useRoute } from "../route";
import { moment, words } from "../ui/format";
import { Answered, Failure } from "../ui/Notice";
import { Badge, conditionOf } from "../ui/Status";
import { Rest, Section } from "../ui/Values";

const Moments = graphql(`
  query Moments($service: String, $after: String) {
    events(service: $service, newestFirst: true, first: 1000, after: $after) {
      nodes {
        cursor
        at
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const EventAt = graphql(`
  query EventAt($service: String, $before: String!) {
    events(service: $service, newestFirst: true, first: 1, after: $before) {
      nodes {
        at
        actor
        kind
        service
        run
        changeCount
        changes(first: 50) {
          ...Difference
        }
      }
    }
  }
`);

const PastValues = graphql(`
  query PastValues($service: String!, $at: String!) {
    topology(service: $service, atCursor: $at) {
      truncated
      nodes {
        address
        type
        state
        healthy
        cordoned
        properties
        attributes
        capabilities {
          ...Capability
        }
      }
    }
  }
`);

export function History({ at }: { at: string }) {
  const { service } = useRoute();
  const query = useInfiniteQuery({
    queryKey: [...useScope(), "moments", service],
    queryFn: ({ pageParam, signal }) => ask(Moments, { service, after: pageParam }, signal),
    initialPageParam: null as string | null | undefined,
    getNextPageParam: ({ events: { pageInfo } }) => (pageInfo.hasNextPage ? pageInfo.endCursor : null),
    // Were the slider to grow under the user's hand, its places would move.
    staleTime: "static",
    gcTime: 0,
  });
  if (query.error) return <Failure error={query.error} retry={() => void query.refetch()} />;
  const moments = query.data?.pages.flatMap((page) => page.events.nodes).reverse() ?? [];
  const position = moments.findLastIndex((event) => Number(event.cursor) <= Number(at));
  const shown = moments[position];
  return (
    <div className="toolbar history">
      {query.hasNextPage && <button onClick={() => void query.fetchNextPage()}>Earlier</button>}
      <span className="muted">{moments[0] && moment(moments[0].at)}</span>
      <input
        type="range"
        aria-label="Moment in history"
        aria-valuetext={shown && moment(shown.at)}
        max={Math.max(0, moments.length - 1)}
        value={Math.max(0, position)}
        onChange={(event) => go({ at: moments[event.target.valueAsNumber]?.cursor ?? at }, "replace")}
        autoFocus
      />
      <strong>{shown && moment(shown.at)}</strong>
      <button onClick={() => go({ at: undefined })}>Back to now</button>
    </div>
  );
}

export function PastPanel({ at }: { at: string }) {
  const { service, instance } = useRoute();
  const query = useAnswer(EventAt, { service, before: String(Number(at) + 1) }, { fixed: true, keep: true });
  return (
    <aside className="panel" aria-label="The past">
      {instance && <PastInstance address={instance} at={at} />}
      <Answered query={query}>
        {({
          events: {
            nodes: [event],
          },
        }) =>
          event ? (
            <Section title={`At ${moment(event.at)}`}>
              <p>
                <strong>{event.service}</strong>: {words(event.kind)}, by {event.actor}.{" "}
                {event.run && <a href={linkTo({ view: "runs", run: event.run })}>Open the run</a>}
              </p>
              <Differences of={event.changes} />
              <Rest shown={event.changes.length} total={event.changeCount} />
            </Section>
          ) : (
            <p className="muted">Nothing had been recorded by this moment.</p>
          )
        }
      </Answered>
    </aside>
  );
}

function PastInstance({ address, at }: { address: string; at: string }) {
  const query = useAnswer(PastValues, { service: address.split("/")[0]!, at }, { fixed: true, keep: true });
  return (
    <Answered query={query}>
      {({ topology }) => {
        const instance = topology.nodes.find((node) => node.address === address);
        return (
          <>
            <header>
              <h2>{address}</h2>
              <p className="muted">
                {instance ? (
                  <>
                    <Badge state={conditionOf(instance)} /> {instance.type}
                  </>
                ) : topology.truncated ? (
                  "Its service is too large for its past values to be read here."
                ) : (
                  "It did not exist at this moment."
                )}
              </p>
            </header>
            {instance && <Holdings of={instance} />}
          </>
        );
      }}
    </Answered>
  );
}
