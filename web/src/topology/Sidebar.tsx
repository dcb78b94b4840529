import { Layers } from "lucide-react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import { InstanceLink } from "../instances/InstanceLink";
import { linkTo, useRoute } from "../route";
import { number } from "../ui/format";
import { Answered } from "../ui/Notice";
import { Mark } from "../ui/Status";
import { Rest } from "../ui/Values";
import type { Instance } from "./fold";

const ServiceList = graphql(`
  query ServiceList {
    services(first: 200) {
      totalCount
      nodes {
        name
        state
        instanceCount
      }
    }
  }
`);

const maxMatches = 200;

export function Services() {
  const { service, at } = useRoute();
  const query = useAnswer(ServiceList, {});
  return (
    <nav className="list" aria-label="Services">
      <a href={linkTo({ view: "topology", at })} aria-current={!service}>
        <Layers /> <span className="grow">All services</span>
      </a>
      <Answered query={query}>
        {({ services }) => (
          <>
            {services.nodes.map(({ name, state, instanceCount }) => (
              <a key={name} href={linkTo({ view: "topology", service: name, at })} aria-current={name === service}>
                <Mark state={state} /> <span className="grow">{name}</span>{" "}
                <span className="muted">{number(instanceCount)}</span>
              </a>
            ))}
            <Rest shown={services.nodes.length} total={services.totalCount} />
          </>
        )}
      </Answered>
    </nav>
  );
}

export function Matches({ instances }: { instances: Instance[] }) {
  return (
    <nav className="list" aria-label="Matches">
      <p className="row muted rest">
        {number(instances.length)} found{" "}
        <a href={linkTo({ search: undefined, state: undefined, type: undefined })}>Clear</a>
      </p>
      {instances.slice(0, maxMatches).map((instance) => (
        <InstanceLink key={instance.id} instance={instance} />
      ))}
      <Rest shown={maxMatches} total={instances.length} />
    </nav>
  );
}
