tosca_definitions_version: tosca_2_0
description: Where operations run, and the kinds of artifact that they run.
imports:
  - profile: org.oasis-open.simple:2.0
    namespace: simple

data_types:
  SSH:
    description: How to log in to a host. What is left out comes from a credential granted to the service.
    properties:
      address:
        description: Only for a jump host or an artifact's host; a node has addresses of its own.
        type: string
        required: false
      port: { type: integer, default: 22 }
      user: { type: string, required: false }
      key:
        description: A private key with no passphrase.
        type: string
        required: false
        metadata: { inventory.secret: true }
      host_key:
        description: The host's public key, or its SHA256 fingerprint.
        type: string
        required: false
      credential:
        description: Which of the granted credentials to use, if not the first.
        type: string
        required: false
      jump:
        description: The host through which this one is reached.
        type: SSH
        required: false

artifact_types:
  Runnable:
    description: What every artifact that implements an operation may say.
    properties:
      host:
        description: The address to run at, in place of the node's nearest host. localhost is beside the server.
        type: string
        required: false
      ssh:
        description: How to log in at that address.
        type: SSH
        required: false
      topology:
        description: Whether it gets TOSCA_TOPOLOGY, and as a playbook its service's instances as its inventory.
        type: boolean
        required: false

  Script:
    description: A program that runs under its own interpreter, with its inputs in the environment.
    derived_from: Runnable

  HTTP:
    description: A YAML file that describes one request, and perhaps a wait for its effect.
    derived_from: Runnable

  Ansible:
    description: A playbook. Inputs are extra variables, and outputs come from set_stats.
    derived_from: Runnable

  Declarative:
    description: A description that one tool can apply, compare with what exists, and take away.
    derived_from: Runnable
    metadata: { inventory.checks: true }
    properties:
      action:
        description: By default delete, remove_target and remove_source destroy, check diffs, and the rest apply.
        type: string
        required: false
        validation: { $valid_values: [ $value, [ apply, destroy, diff ] ] }

  OpenTofu:
    description: The folder of an OpenTofu or Terraform module. Its state is kept encrypted in the inventory.
    derived_from: Declarative

  Kubernetes:
    description: A manifest, or a folder of them, for kubectl.
    derived_from: Declarative
    properties:
      namespace: { type: string, required: false }
      kubeconfig:
        description: The text of a kubeconfig, in place of a granted credential's KUBECONFIG.
        type: string
        required: false
        metadata: { inventory.secret: true }
      wait:
        description: By Kind or Kind/name, what to wait for. It is rollout, none, or what kubectl wait --for takes.
        type: map
        entry_schema: string
        required: false
      outputs:
        description: For each output, where to read it, such as /Service/web/spec/clusterIP.
        type: map
        entry_schema: string
        required: false

  InlineConfiguration:
    description: Stands for the text of a SoftwareConfiguration, which the operation gets as an input.
    derived_from: Runnable

node_types:
  Host:
    description: A machine that operations reach over SSH, or that asks for them with an agent.
    derived_from: simple:Compute
    properties:
      ssh: { type: SSH, required: false }
      agent:
        description: Whether `inventory agent` on the machine takes its steps. It then needs no address.
        type: boolean
        default: false

  SoftwareConfiguration:
    description: A configuration that any number of SoftwareDeployments apply. It runs nowhere itself.
    derived_from: simple:Root
    properties:
      tool:
        description: script, ansible, or the name of a tool in the server's settings.
        type: string
        default: script
      text: { description: "The script, playbook or manifest.", type: string }
      defaults:
        description: The parameters that a deployment leaves out.
        type: map
        entry_schema: string
        default: {}

  SoftwareDeployment:
    description: One SoftwareConfiguration on one host. It is applied again when it or the parameters change.
    derived_from: simple:Root
    properties:
      parameters: { type: map, entry_schema: string, default: {} }
    attributes:
      outputs: { description: All that the configuration returned., type: map, entry_schema: string }
    requirements:
      - configuration:
          capability: simple:Node
          node: SoftwareConfiguration
          relationship: simple:DependsOn
          count_range: [ 1, 1 ]
      - host:
          capability: simple:Compute
          relationship: simple:HostedOn
          count_range: [ 1, 1 ]
    interfaces:
      Standard:
        operations:
          configure:
            implementation:
              primary: { type: InlineConfiguration, file: inline }
            inputs:
              tool: { value: { $get_property: [ SELF, RELATIONSHIP, configuration, 0, TARGET, tool ] } }
              text: { value: { $get_property: [ SELF, RELATIONSHIP, configuration, 0, TARGET, text ] } }
              defaults: { value: { $get_property: [ SELF, RELATIONSHIP, configuration, 0, TARGET, defaults ] } }
              parameters: { value: { $get_property: [ SELF, parameters ] } }
            outputs:
              outputs: { type: map, entry_schema: string, mapping: [ SELF, outputs ] }
