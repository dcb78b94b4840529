tosca_definitions_version: tosca_2_0
description: A hub and any number of branches, each of which the catalog implements.
imports:
  - types.yaml

service_template:
  inputs:
    branches: { type: integer, default: 2 }

  node_templates:
    hub:
      type: Hub

    branch:
      type: Site
      directives: [ substitute ]
      count: { $get_input: branches }
      properties:
        tier: basic
        prefix: { $concat: [ "10.1.", $node_index, ".0/24" ] }
      requirements:
        - uplink: hub
