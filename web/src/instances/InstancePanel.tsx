import { X, Zap } from "lucide-react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { InstanceDetailQuery } from "../api/generated/graphql";
import { ChangeButton } from "../change/ChangeDialog";
import { Why } from "../change/Funnel";
import { ValueChanges } from "../change/Plan";
import { cordon, drain, forget, heal, uncordon } from "../change/requests";
import { linkTo, useRoute } from "../route";
import { moment, words } from "../ui/format";
import { Answered, Empty } from "../ui/Notice";
import { Badge, conditionOf } from "../ui/Status";
import { Rest, Section } from "../ui/Values";
import { Holdings } from "./Holdings";
import { InstanceLink } from "./InstanceLink";
import { Problems } from "./Problems";

const InstanceDetail = graphql(`
  query InstanceDetail($address: String!) {
    instance(address: $address) {
      ...InstanceSummary
      serviceName
      type
      imported
      properties
      attributes
      capabilities {
        ...Capability
      }
      problems {
        ...Problem
      }
      outgoing(first: 25) {
        totalCount
        nodes {
          id
          requirement
          target {
            ...InstanceSummary
          }
        }
      }
      incoming(first: 10) {
        totalCount
        nodes {
          id
          requirement
          source {
            ...InstanceSummary
          }
        }
      }
    }
  }
`);

const InstanceHistory = graphql(`
  query InstanceHistory($address: String!) {
    events(address: $address, newestFirst: true, first: 12) {
      nodes {
        cursor
        at
        actor
        kind
        changes(address: $address) {
          ...Difference
        }
      }
    }
  }
`);

export function InstancePanel({ address }: { address: string }) {
  const { why } = useRoute();
  const query = useAnswer(InstanceDetail, { address });
  return (
    <aside className="panel" aria-label={`Instance ${address}`}>
      <a className="button icon close" title="Close" href={linkTo({ instance: undefined, impact: undefined })}>
        <X />
      </a>
      <Answered query={query}>
        {({ instance }) =>
          instance ? (
            <Details instance={instance} />
          ) : (
            <Empty title={`There is no ${address}`}>If there was one, its history is below.</Empty>
          )
        }
      </Answered>
      <History address={address} />
      {why && <Why address={address} requirement={why} />}
    </aside>
  );
}

function Details({ instance }: { instance: NonNullable<InstanceDetailQuery["instance"]> }) {
  const { address, serviceName, outgoing, incoming } = instance;
  const { open } = useRoute();
  return (
    <>
      <header>
        <h2>{address}</h2>
        <p className="muted">
          <Badge state={conditionOf(instance)} /> {instance.type}, {instance.imported ? "imported into" : "in"}{" "}
          <a href={linkTo({ view: "topology", service: serviceName })}>{serviceName}</a>
        </p>
      </header>
      <div className="actions">
        <a className="button" href={linkTo({ view: "topology", instance: address, impact: "1", open })}>
          <Zap /> Impact
        </a>
        {!instance.imported && <ChangeButton change={heal(address, serviceName)}>Heal</ChangeButton>}
        <ChangeButton change={(instance.cordoned ? uncordon : cordon)(address, serviceName)}>
          {instance.cordoned ? "Uncordon" : "Cordon"}
        </ChangeButton>
        <ChangeButton change={drain(address, serviceName)}>Drain</ChangeButton>
        <ChangeButton change={forget(address, serviceName)}>Forget</ChangeButton>
      </div>
      <Problems of={instance.problems} />
      <Holdings of={instance} />
      <Section title="Requires" count={outgoing.totalCount}>
        {outgoing.nodes.map(({ id, requirement, target }) => (
          <div className="row" key={id}>
            <InstanceLink instance={target} />
            <span className="muted">{requirement}</span>
            <a href={linkTo({ why: requirement })} aria-label={`Why this ${requirement}?`}>
              Why?
            </a>
          </div>
        ))}
        <Rest shown={outgoing.nodes.length} total={outgoing.totalCount} />
      </Section>
      <Section title="Dependents" count={incoming.totalCount}>
        {incoming.nodes.map(({ id, requirement, source }) => (
          <div className="row" key={id}>
            <InstanceLink instance={source} />
            <span className="muted">{requirement}</span>
          </div>
        ))}
        <Rest shown={incoming.nodes.length} total={incoming.totalCount} />
      </Section>
    </>
  );
}

function History({ address }: { address: string }) {
  const query = useAnswer(InstanceHistory, { address });
  return (
    <Section title="History">
      <Answered query={query}>
        {({ events }) => (
          <ol className="events">
            {events.nodes.map(({ cursor, at, actor, kind, changes }) => {
              const own = changes.find((change) => change.address === address);
              return (
                <li key={cursor}>
                  <a href={linkTo({ view: "topology", instance: address, at: cursor })}>{moment(at)}</a>{" "}
                  {words(own?.action ?? kind)} <span className="muted">by {actor}</span>
                  {own?.action === "MODIFY" && <ValueChanges of={own.values} />}
                </li>
              );
            })}
          </ol>
        )}
      </Answered>
    </Section>
  );
}
