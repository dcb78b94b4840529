import { graphql } from "../api/generated";
import type { InstanceSummaryFragment } from "../api/generated/graphql";
import { linkTo, useRoute } from "../route";
import { conditionOf, Mark } from "../ui/Status";

graphql(`
  fragment InstanceSummary on Instance {
    address
    state
    healthy
    cordoned
  }
`);

export function InstanceLink({ instance }: { instance: InstanceSummaryFragment }) {
  const { address } = instance;
  return (
    <a className="instance-link" href={linkTo({ instance: address })} aria-current={useRoute().instance === address}>
      <Mark state={conditionOf(instance)} /> <span className="grow">{address}</span>
    </a>
  );
}
