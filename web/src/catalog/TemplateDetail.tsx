import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { TemplateDetailQuery } from "../api/generated/graphql";
import { ChangeButton } from "../change/ChangeDialog";
import { Deploy } from "../change/forms";
import { linkTo } from "../route";
import { valueText } from "../ui/format";
import { Answered, Empty } from "../ui/Notice";
import { Rest, Section } from "../ui/Values";

const Detail = graphql(`
  query TemplateDetail($id: ID!) {
    template(id: $id) {
      id
      name
      version
      description
      substitutes
      services
      files
      inputs {
        ...Parameter
      }
      nodes {
        name
        type
        count
        directives
        requirements {
          name
          node
          nodeType
          capabilityType
          filter
        }
      }
    }
  }
`);

type Template = NonNullable<TemplateDetailQuery["template"]>;

const maxShown = 200;

export function TemplateDetail({ id }: { id: string }) {
  const query = useAnswer(Detail, { id });
  return (
    <section className="page">
      <Answered query={query}>
        {({ template }) =>
          template ? (
            <Details template={template} />
          ) : (
            <Empty title="This environment has no such template">Choose one from the list.</Empty>
          )
        }
      </Answered>
    </section>
  );
}

function Details({ template }: { template: Template }) {
  const { services, inputs, nodes, files } = template;
  return (
    <>
      <header>
        <div className="row">
          <h1>
            {template.name} <span className="muted">{template.version}</span>
          </h1>
          {nodes.length > 0 && (
            <ChangeButton primary dialog={<Deploy template={template} />}>
              Deploy
            </ChangeButton>
          )}
        </div>
        <p>{template.description}</p>
        {template.substitutes && <p>It can stand in for a node of type {template.substitutes}.</p>}
        <p className="muted value">{template.id}</p>
      </header>
      <Section title="Used by" count={services.length}>
        <p className="actions">
          {services.slice(0, maxShown).map((service) => (
            <a key={service} className="chip" href={linkTo({ view: "topology", service })}>
              {service}
            </a>
          ))}
        </p>
        <Rest shown={maxShown} total={services.length} />
      </Section>
      <Section title="Inputs" count={inputs.length}>
        <table>
          <thead>
            <tr>
              <th>Name</th>
              <th>Type</th>
              <th>Default</th>
              <th>Description</th>
            </tr>
          </thead>
          <tbody>
            {inputs.map((input) => (
              <tr key={input.name}>
                <td>{input.name}</td>
                <td>
                  {input.type}
                  {input.secret && ", secret"}
                </td>
                <td className="value">
                  {input.default != null ? (
                    valueText(input.default)
                  ) : (
                    <span className="muted">{input.required ? "required" : "optional"}</span>
                  )}
                </td>
                <td>{input.description}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Section>
      <Section title="Nodes" count={nodes.length}>
        <table>
          <thead>
            <tr>
              <th>Name</th>
              <th>Type</th>
              <th>Count</th>
              <th>Requires</th>
            </tr>
          </thead>
          <tbody>
            {nodes.slice(0, maxShown).map((node) => (
              <tr key={node.name}>
                <td>
                  {node.name} <span className="muted">{node.directives.join(", ")}</span>
                </td>
                <td>{node.type}</td>
                <td className="value">{node.count ?? 1}</td>
                <td>
                  {node.requirements.map(({ name, node, nodeType, capabilityType, filter }, i) => (
                    <p key={i}>
                      {name} → {node ?? <i>any {nodeType ?? capabilityType} in the inventory</i>}{" "}
                      {filter && <small className="value">{filter}</small>}
                    </p>
                  ))}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        <Rest shown={maxShown} total={nodes.length} />
      </Section>
      <Section title="Files" count={files.length}>
        <p className="value message">{files.slice(0, maxShown).join("\n")}</p>
        <Rest shown={maxShown} total={files.length} />
      </Section>
    </>
  );
}
