tosca_definitions_version: tosca_2_0
description: One configuration, applied to two servers with parameters that read each server's own values.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

service_template:
  node_templates:
    banner:
      type: inventory:SoftwareConfiguration
      properties:
        defaults: { greeting: welcome }
        text: |
          #!/bin/sh
          echo "line=$greeting to $name" >>"$TOSCA_OUTPUTS"

    server:
      type: inventory:Host
      count: 2
      attributes:
        public_address: localhost
        private_address: { $concat: [ 10.0.0., { $node_index: [] } ] }

    deployment:
      type: inventory:SoftwareDeployment
      count: 2
      properties:
        parameters:
          name: { $get_attribute: [ SELF, RELATIONSHIP, host, 0, TARGET, private_address ] }
      requirements:
        - configuration: banner
        - host: { node: [ server, { $node_index: [] } ] }
  outputs:
    result: { value: { $get_attribute: [ deployment, 1, outputs, line ] } }
