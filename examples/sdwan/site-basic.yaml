tosca_definitions_version: tosca_2_0
description: A site with one router.
imports:
  - types.yaml

service_template:
  substitution_mappings:
    node_type: Site
    substitution_filter: { $equal: [ { $get_property: [ SELF, tier ] }, basic ] }
    properties: { prefix: prefix, tier: tier }
    requirements:
      - uplink: [ router, uplink ]

  inputs:
    prefix: { type: string }
    tier: { type: string }

  node_templates:
    router:
      type: Router
      properties: { prefix: { $get_input: prefix } }
