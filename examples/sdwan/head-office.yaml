tosca_definitions_version: tosca_2_0
description: A resilient site to add to the running network.

service_template:
  node_templates:
    head_office:
      type: Site
      directives: [ substitute ]
      properties: { tier: resilient, prefix: 10.0.0.0/16 }
      requirements:
        - uplink: hub
