tosca_definitions_version: tosca_2_0
description: A Puppet manifest, run by the tool that operations.yaml defines.
imports:
  - profile: org.oasis-open.simple:2.0

artifact_types:
  Puppet: { file_ext: [ pp ] }

node_types:
  Motd:
    derived_from: Root
    attributes:
      text: { type: string }
    interfaces:
      Standard:
        operations:
          create:
            implementation: motd.pp
            inputs:
              greeting: { value: hello }
            outputs:
              text: { type: string, mapping: [ SELF, text ] }

service_template:
  node_templates:
    motd: { type: Motd }
  outputs:
    result: { value: { $get_attribute: [ motd, text ] } }
