tosca_definitions_version: tosca_simple_yaml_1_3
description: >-
  A playbook, in the form that xOpera takes. For an address other than localhost, deploy it with
  --grant-network and an SSH credential.

node_types:
  Site:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      pages: { type: list, entry_schema: string }
    attributes:
      summary: { type: string }
    interfaces:
      Standard:
        operations:
          create:
            implementation:
              primary: playbooks/create.yaml
              dependencies: [ files/summary.j2 ]
            inputs:
              pages: { type: list, value: { get_property: [ SELF, pages ] } }
            outputs:
              summary: [ SELF, summary ]

topology_template:
  inputs:
    address: { type: string, default: localhost }
  node_templates:
    machine:
      type: tosca.nodes.Compute
      attributes:
        public_address: { get_input: address }
    site:
      type: Site
      properties:
        pages: [ home, about ]
      requirements:
        - host: machine
  outputs:
    result: { value: { get_attribute: [ site, summary ] } }
