import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import { ChangeButton } from "../change/ChangeDialog";
import { AddNodes, RunWorkflow, Scale, Update } from "../change/forms";
import { refreshService, removeNode, resume, rollBack, undeploy } from "../change/requests";
import { Problems } from "../instances/Problems";
import { linkTo } from "../route";
import { RunLink } from "../runs/RunLink";
import { number, plural } from "../ui/format";
import { Answered, Empty } from "../ui/Notice";
import { Badge } from "../ui/Status";
import { Rest, Section, Values } from "../ui/Values";
import type { ServiceDetailQuery } from "../api/generated/graphql";

const ServiceDetail = graphql(`
  query ServiceDetail($name: String!) {
    service(name: $name) {
      name
      state
      revision
      imported
      instanceCount
      inputs
      outputs
      template {
        id
        name
        version
        workflows {
          name
          inputs {
            ...Parameter
          }
        }
      }
      nodes {
        name
        count
      }
      selections {
        alias
        target
      }
      problems(first: 20) {
        ...Problem
      }
    }
    runs(service: $name, first: 5) {
      nodes {
        ...RunSummary
      }
    }
  }
`);

type Service = NonNullable<ServiceDetailQuery["service"]>;

const maxNodes = 100;

export function ServicePanel({ name }: { name: string }) {
  const query = useAnswer(ServiceDetail, { name });
  return (
    <aside className="panel" aria-label={`Service ${name}`}>
      <Answered query={query}>
        {({ service, runs }) => (
          <>
            {service ? (
              <Details service={service} />
            ) : (
              <Empty title={`There is no service ${name}`}>If there was one, History shows it.</Empty>
            )}
            {runs.nodes.length > 0 && (
              <Section title="Latest runs">
                <div className="list">
                  {runs.nodes.map((run) => (
                    <RunLink key={run.id} run={run} />
                  ))}
                </div>
              </Section>
            )}
          </>
        )}
      </Answered>
    </aside>
  );
}

function Details({ service }: { service: Service }) {
  const { name, template } = service;
  return (
    <>
      <header>
        <h2>{name}</h2>
        <p className="muted">
          <Badge state={service.state} />{" "}
          <a href={linkTo({ view: "catalog", template: template.id })}>
            {template.name} {template.version}
          </a>{" "}
          · revision {service.revision} · {plural(service.instanceCount, "instance")}
        </p>
      </header>
      <div className="actions">
        {service.state === "FAILED" && (
          <ChangeButton primary change={resume(name)}>
            Resume
          </ChangeButton>
        )}
        {!service.imported && (
          <>
            <ChangeButton dialog={<AddNodes service={name} />}>Add nodes</ChangeButton>
            <ChangeButton dialog={<Update service={name} template={template} inputs={service.inputs} />}>
              Update
            </ChangeButton>
            <ChangeButton change={refreshService(name)}>Refresh</ChangeButton>
            {service.revision > 1 && <ChangeButton change={rollBack(name)}>Roll back</ChangeButton>}
          </>
        )}
        <ChangeButton change={undeploy(name)}>Undeploy</ChangeButton>
      </div>
      <Problems of={service.problems} />
      <Section title="Nodes" count={service.nodes.length}>
        {service.nodes.slice(0, maxNodes).map((node) => (
          <div className="row" key={node.name}>
            <span className="grow">{node.name}</span>
            <span className="count">×{number(node.count)}</span>
            <ChangeButton
              label={`Scale ${node.name}`}
              dialog={<Scale service={name} node={node.name} count={node.count} />}
            >
              Scale
            </ChangeButton>
            <ChangeButton label={`Remove ${node.name}`} change={removeNode(name, node.name)}>
              Remove
            </ChangeButton>
          </div>
        ))}
        <Rest shown={maxNodes} total={service.nodes.length} />
      </Section>
      <Section title="Workflows" count={template.workflows.length}>
        {template.workflows.map((workflow) => (
          <div className="row" key={workflow.name}>
            <span className="grow">{workflow.name}</span>
            <ChangeButton label={`Run ${workflow.name}`} dialog={<RunWorkflow service={name} workflow={workflow} />}>
              Run
            </ChangeButton>
          </div>
        ))}
      </Section>
      <Values title="Outputs" of={service.outputs} />
      <Values title="Inputs" of={service.inputs} />
      <Values
        title="Selected from other services"
        of={Object.fromEntries(service.selections.map(({ alias, target }) => [alias, target]))}
      />
    </>
  );
}
