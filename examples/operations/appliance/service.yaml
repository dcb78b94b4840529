tosca_definitions_version: tosca_2_0
description: >-
  An image that holds a database, already started, and a web server that is only installed. Both are in
  the inventory, and only the operations left to do run.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

node_types:
  Part:
    derived_from: SoftwareComponent
    attributes:
      ran: { type: string, default: "" }
    interfaces:
      Standard:
        inputs:
          RAN: { value: { $get_attribute: [ SELF, ran ] } }
        operations:
          create: &step
            implementation: step.sh
            outputs:
              ran: { type: string, mapping: [ SELF, ran ] }
          configure: *step
          start: *step

service_template:
  node_templates:
    image:
      type: Compute
      interfaces:
        Standard:
          operations:
            create: boot.sh
    database:
      type: Part
      requirements:
        - host: image
    web:
      type: Part
      requirements:
        - host: image
        - dependency: database
  groups:
    stack:
      type: inventory:Appliance
      members: [ database, web ]
      properties: { node: image, started: [ database ] }
  outputs:
    result:
      value: { $concat: [ "database:", { $get_attribute: [ database, ran ] }, " web:", { $get_attribute: [ web, ran ] } ] }
