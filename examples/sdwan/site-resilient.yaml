tosca_definitions_version: tosca_2_0
description: A site with two routers, each with a tunnel of its own.
imports:
  - types.yaml

service_template:
  substitution_mappings:
    node_type: Site
    substitution_filter: { $equal: [ { $get_property: [ SELF, tier ] }, resilient ] }
    properties: { prefix: prefix, tier: tier }
    requirements:
      - uplink: [ [ primary, uplink ], [ standby, uplink ] ]

  inputs:
    prefix: { type: string }
    tier: { type: string }

  node_templates:
    primary:
      type: Router
      properties: { prefix: { $get_input: prefix } }
    standby:
      type: Router
      properties: { prefix: { $get_input: prefix } }
