// The changes that ask something before they can be planned.
import { useState } from "react";
import { useAnswer } from "../api/cache";
import { graphql } from "../api/generated";
import type { ParameterFragment } from "../api/generated/graphql";
import { useViewer } from "../api/viewer";
import { moment } from "../ui/format";
import { Answered } from "../ui/Notice";
import { ChangeDialog } from "./ChangeDialog";
import { changedInputs, Inputs } from "./Inputs";
import { addNodes, deploy, runWorkflow, scale, update, type Request } from "./requests";
import { useUpload } from "./Upload";

export function Deploy({ template }: { template: { id: string; name: string; inputs: ParameterFragment[] } }) {
  const admin = useViewer()?.role === "ADMIN";
  const request = (form: FormData) =>
    deploy(
      String(form.get("service")).trim(),
      template.id,
      changedInputs(form, template.inputs),
      form.has("network") ? { network: true } : undefined,
    );
  return (
    <ChangeDialog title={`Deploy ${template.name}`} request={request}>
      <label className="field">
        Service name
        <input name="service" required autoComplete="off" defaultValue={template.name} />
      </label>
      <Inputs of={template.inputs} />
      {admin && (
        <label className="check">
          <input name="network" type="checkbox" /> Let its operations use the network
        </label>
      )}
    </ChangeDialog>
  );
}

const Versions = graphql(`
  query Versions($name: String!, $id: ID!) {
    templates(name: $name, first: 50) {
      nodes {
        id
        version
        addedAt
      }
    }
    template(id: $id) {
      inputs {
        ...Parameter
      }
    }
  }
`);

export function Update({
  service,
  template,
  inputs,
}: {
  service: string;
  template: { id: string; name: string };
  inputs: unknown;
}) {
  const [id, setId] = useState(template.id);
  const query = useAnswer(Versions, { name: template.name, id });
  const parameters = query.data?.template?.inputs ?? [];
  return (
    <ChangeDialog
      title={`Update ${service}`}
      request={(form) => update(service, id, changedInputs(form, parameters, inputs))}
    >
      <Answered query={query}>
        {({ templates }) => (
          <>
            <label className="field">
              Version of {template.name}
              <select value={id} onChange={(event) => setId(event.target.value)}>
                {templates.nodes.map((each) => (
                  <option key={each.id} value={each.id}>
                    {[
                      each.version,
                      each.addedAt && `added ${moment(each.addedAt)}`,
                      each.id === template.id && "in use",
                    ]
                      .filter(Boolean)
                      .join(", ")}
                  </option>
                ))}
              </select>
            </label>
            <Inputs of={parameters} current={inputs} />
          </>
        )}
      </Answered>
    </ChangeDialog>
  );
}

export function Scale({ service, node, count }: { service: string; node: string; count: number }) {
  return (
    <ChangeDialog
      title={`Scale ${service}/${node}`}
      request={(form) => scale(service, node, Number(form.get("count")))}
    >
      <label className="field">
        Instances
        <input
          name="count"
          type="number"
          min={0}
          required
          defaultValue={count}
          onFocus={(event) => event.target.select()}
        />
      </label>
    </ChangeDialog>
  );
}

export function AddNodes({ service }: { service: string }) {
  const upload = useUpload(
    "tosca_definitions_version: tosca_2_0\nservice_template:\n  node_templates:\n    balancer:\n      type: …",
  );
  const request = async (form: FormData): Promise<Request> => addNodes(service, await upload.read(form));
  return (
    <ChangeDialog
      title={`Add nodes to ${service}`}
      about="The file may name the service's nodes, inputs and types."
      request={request}
    >
      {upload.fields}
    </ChangeDialog>
  );
}

export function RunWorkflow({
  service,
  workflow: { name, inputs },
}: {
  service: string;
  workflow: { name: string; inputs: ParameterFragment[] };
}) {
  return (
    <ChangeDialog
      title={`Run ${name} on ${service}`}
      request={(form) => runWorkflow(service, name, changedInputs(form, inputs))}
    >
      {inputs.length > 0 && <Inputs of={inputs} />}
    </ChangeDialog>
  );
}
