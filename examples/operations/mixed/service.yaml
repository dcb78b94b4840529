tosca_definitions_version: tosca_2_0
description: >-
  One service whose steps run over SSH, by an agent and in the sandbox, each passing a value to the next.
  On the edge machine, run `inventory agent SERVICE/edge[0]`.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

node_types:
  Stage:
    derived_from: Root
    properties:
      before: { type: string, default: "" }
    attributes:
      trail: { type: string }
    requirements:
      - host: { capability: Compute, relationship: HostedOn, count_range: [ 0, 1 ] }
    interfaces:
      Standard:
        operations:
          create:
            implementation: stage.sh
            inputs:
              BEFORE: { value: { $get_property: [ SELF, before ] } }
            outputs:
              trail: { type: string, mapping: [ SELF, trail ] }

service_template:
  inputs:
    address: { type: string }
    port: { type: integer, default: 22 }
  node_templates:
    # The user, the key and the known hosts come from --grant-credential.
    server:
      type: inventory:Host
      properties:
        ssh: { port: { $get_input: port } }
      attributes:
        public_address: { $get_input: address }
    edge:
      type: inventory:Host
      properties: { agent: true }

    database:
      type: Stage
      requirements:
        - host: server
    gateway:
      type: Stage
      properties:
        before: { $get_attribute: [ database, trail ] }
      requirements:
        - host: edge
    record:
      type: Stage
      properties:
        before: { $get_attribute: [ gateway, trail ] }
  outputs:
    result: { value: { $get_attribute: [ record, trail ] } }
