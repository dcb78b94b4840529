tosca_definitions_version: tosca_2_0
description: A starter service. Each instance of `greeter` writes a greeting into its work folder.

artifact_types:
  Script:
    file_ext: [ sh ]

interface_types:
  Lifecycle:
    operations:
      create: { description: Bring the instance into being. }
      modify: { description: Apply new values in place. }
      delete: { description: Remove it. }

node_types:
  Greeter:
    properties:
      greeting: { type: string }
    attributes:
      file: { type: string }
    interfaces:
      Lifecycle:
        type: Lifecycle
        operations:
          create: &greet
            implementation: greeter.sh
            inputs:
              GREETING: { type: string, value: { $get_property: [ SELF, greeting ] } }
            outputs:
              file: { type: string, mapping: [ SELF, file ] }
          modify: *greet
          delete: greeter.sh

service_template:
  inputs:
    greeting: { type: string, default: Hello }
    greeters: { type: integer, default: 2 }

  node_templates:
    greeter:
      type: Greeter
      count: { $get_input: greeters }
      properties:
        greeting: { $get_input: greeting }

  outputs:
    files:
      type: list
      entry_schema: string
      value: { $get_attribute: [ greeter, ALL, file ] }
