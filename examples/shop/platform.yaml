tosca_definitions_version: tosca_2_0
description: Hosts and a shared store, for other services to find.
imports:
  - profile: org.oasis-open.simple:2.0
  - types.yaml

service_template:
  inputs:
    hosts: { type: integer, default: 3 }

  node_templates:
    host:
      type: Host
      count: { $get_input: hosts }
      properties:
        zone: east
      attributes:
        private_address: localhost # so operations on it run beside the server
      capabilities:
        host:
          properties: { num_cpus: 4, mem_size: 8 GB }

    store:
      type: Store

  outputs:
    store: { value: { $get_attribute: [ store, url ] } }
