tosca_definitions_version: tosca_2_0
description: A TOSCA function written in Python.
imports:
  - profile: org.oasis-open.simple:2.0

functions:
  nth_address:
    signatures:
      - arguments: [ { type: string }, { type: integer } ]
        result: { type: string }
        implementation: addresses.py

node_types:
  Port:
    derived_from: Root
    properties:
      ip: { type: string }

service_template:
  node_templates:
    port:
      type: Port
      count: 3
      properties:
        ip: { $nth_address: [ 192.0.2.0/24, { $node_index: [] } ] }
  outputs:
    result: { value: { $get_property: [ port, 2, ip ] } }
