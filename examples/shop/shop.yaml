tosca_definitions_version: tosca_2_0
description: Web processes. The template names no host and no store; the inventory supplies both.
imports:
  - profile: org.oasis-open.simple:2.0
  - types.yaml

service_template:
  inputs:
    webs: { type: integer, default: 2 }
    greeting: { type: string, default: Hello }

  node_templates:
    web:
      type: Web
      count: { $get_input: webs }
      properties:
        greeting: { $get_input: greeting }
      requirements:
        - host:
            node: Host
            node_filter: { $equal: [ { $get_property: [ SELF, TARGET, zone ] }, east ] }
            allocation: { num_cpus: 1, mem_size: 1 GB }
        - store: { node: Store }

  outputs:
    webs: { value: { $get_attribute: [ web, ALL, url ] } }
