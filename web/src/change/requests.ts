// The changes that the console offers. Each can be sent for its plan alone.
import { ask } from "../api/client";
import { graphql } from "../api/generated";
import type {
  ChangeFragment,
  ChangeOptions,
  FileInput,
  GrantsInput,
  TextInput,
  TypedDocumentString,
} from "../api/generated/graphql";

graphql(`
  fragment Change on Change {
    savedPlan
    warnings
    run {
      id
    }
    plan {
      summary {
        action
        count
      }
      differences(first: 200) {
        ...Difference
      }
      affected
      notes
      stepCount
    }
  }
`);

/** How a request is sent. */
export interface Mode {
  dryRun: boolean;
  options: ChangeOptions;
}

export interface Request {
  service: string;
  send: (mode: Mode) => Promise<{ change: ChangeFragment }>;
}

/** A request that needs no form, with the words that introduce it. */
export interface Offer extends Request {
  title: string;
  about: string;
}

const ApplyPlan = graphql(`
  mutation ApplyPlan($id: ID!, $options: ChangeOptions) {
    change: applyPlan(id: $id, options: $options) {
      run {
        id
      }
    }
  }
`);

export const applyPlan = (id: string, options: ChangeOptions) => ask(ApplyPlan, { id, options });

const Deploy = graphql(`
  mutation Deploy(
    $service: String!
    $template: ID!
    $inputs: [TextInput!]
    $grants: GrantsInput
    $dryRun: Boolean
    $options: ChangeOptions
  ) {
    change: deploy(
      service: $service
      template: $template
      inputTexts: $inputs
      grants: $grants
      dryRun: $dryRun
      options: $options
    ) {
      ...Change
    }
  }
`);

export const deploy = (service: string, template: string, inputs: TextInput[], grants?: GrantsInput): Request => ({
  service,
  send: (mode) => ask(Deploy, { service, template, inputs, grants, ...mode }),
});

const Update = graphql(`
  mutation Update($service: String!, $template: ID!, $inputs: [TextInput!], $dryRun: Boolean, $options: ChangeOptions) {
    change: update(service: $service, template: $template, inputTexts: $inputs, dryRun: $dryRun, options: $options) {
      ...Change
    }
  }
`);

export const update = (service: string, template: string, inputs: TextInput[]): Request => ({
  service,
  send: (mode) => ask(Update, { service, template, inputs, ...mode }),
});

const Scale = graphql(`
  mutation Scale($service: String!, $node: String!, $count: Int!, $dryRun: Boolean, $options: ChangeOptions) {
    change: scale(service: $service, node: $node, count: $count, dryRun: $dryRun, options: $options) {
      ...Change
    }
  }
`);

export const scale = (service: string, node: string, count: number): Request => ({
  service,
  send: (mode) => ask(Scale, { service, node, count, ...mode }),
});

const AddNodes = graphql(`
  mutation AddNodes(
    $service: String!
    $entry: String!
    $files: [FileInput!]!
    $dryRun: Boolean
    $options: ChangeOptions
  ) {
    change: addNodes(service: $service, entry: $entry, files: $files, dryRun: $dryRun, options: $options) {
      ...Change
    }
  }
`);

export const addNodes = (service: string, upload: { entry: string; files: FileInput[] }): Request => ({
  service,
  send: (mode) => ask(AddNodes, { service, ...upload, ...mode }),
});

const RunWorkflow = graphql(`
  mutation RunWorkflow(
    $service: String!
    $workflow: String!
    $inputs: [TextInput!]
    $dryRun: Boolean
    $options: ChangeOptions
  ) {
    change: runWorkflow(
      service: $service
      workflow: $workflow
      inputTexts: $inputs
      dryRun: $dryRun
      options: $options
    ) {
      ...Change
    }
  }
`);

export const runWorkflow = (service: string, workflow: string, inputs: TextInput[]): Request => ({
  service,
  send: (mode) => ask(RunWorkflow, { service, workflow, inputs, ...mode }),
});

const RemoveNode = graphql(`
  mutation RemoveNode($service: String!, $node: String!, $dryRun: Boolean, $options: ChangeOptions) {
    change: removeNode(service: $service, node: $node, dryRun: $dryRun, options: $options) {
      ...Change
    }
  }
`);

export const removeNode = (service: string, node: string): Offer => ({
  service,
  title: `Remove ${node} from ${service}`,
  about: "Takes the node out of the service, and deletes its instances.",
  send: (mode) => ask(RemoveNode, { service, node, ...mode }),
});

/** Offers a mutation whose one argument, its subject, is a service's name or an instance's address. */
function offer(
  verb: string,
  about: string,
  document: TypedDocumentString<{ change: ChangeFragment }, Mode & { subject: string }>,
) {
  return (subject: string, service = subject): Offer => ({
    service,
    title: `${verb} ${subject}`,
    about,
    send: (mode) => ask(document, { subject, ...mode }),
  });
}

export const undeploy = offer(
  "Undeploy",
  "Deletes the service and all its instances.",
  graphql(`
    mutation Undeploy($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: undeploy(service: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const resume = offer(
  "Resume",
  "Goes on from the steps that failed or were cancelled.",
  graphql(`
    mutation Resume($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: resume(service: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const rollBack = offer(
  "Roll back",
  "Returns to the last revision that wanted something else.",
  graphql(`
    mutation Rollback($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: rollback(service: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const refreshService = offer(
  "Refresh",
  "Runs each instance's check, and stores what it reports.",
  graphql(`
    mutation Refresh($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: refresh(service: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const heal = offer(
  "Heal",
  "Deletes the instance and what it hosts, and makes them again.",
  graphql(`
    mutation Heal($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: heal(address: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const cordon = offer(
  "Cordon",
  "Keeps the instance from being chosen. Its users stay.",
  graphql(`
    mutation Cordon($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: cordon(address: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const uncordon = offer(
  "Uncordon",
  "Lets the instance be chosen again.",
  graphql(`
    mutation Uncordon($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: uncordon(address: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const drain = offer(
  "Drain",
  "Cordons the instance, and moves its users elsewhere.",
  graphql(`
    mutation Drain($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: drain(address: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);

export const forget = offer(
  "Forget",
  "Drops the instance and what it hosts, and runs no operation on them.",
  graphql(`
    mutation Forget($subject: String!, $dryRun: Boolean!, $options: ChangeOptions!) {
      change: forget(address: $subject, dryRun: $dryRun, options: $options) {
        ...Change
      }
    }
  `),
);
