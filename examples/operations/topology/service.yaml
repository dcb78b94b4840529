tosca_definitions_version: tosca_2_0
description: A script that works from its service's topology, here to write a Dockerfile for each web instance.
imports:
  - profile: org.oasis-open.simple:2.0

node_types:
  Web:
    derived_from: Root
    properties:
      image: { type: string }
  Generator:
    derived_from: Root
    attributes:
      written: { type: string }
    interfaces:
      Standard:
        operations:
          create:
            implementation: dockerfiles.py
            outputs:
              written: { type: string, mapping: [ SELF, written ] }

service_template:
  node_templates:
    web:
      type: Web
      count: 2
      properties: { image: nginx }
    generator: { type: Generator }
  outputs:
    result: { value: { $get_attribute: [ generator, written ] } }
