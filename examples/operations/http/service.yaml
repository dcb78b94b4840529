tosca_definitions_version: tosca_2_0
description: A volume that is made and removed through an HTTP API. Deploy it with --grant-network.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

node_types:
  Volume:
    derived_from: Root
    properties:
      api: { type: string }
      gigabytes: { type: integer }
    attributes:
      id: { type: string }
      device: { type: string }
    interfaces:
      Standard:
        inputs:
          api: { value: { $get_property: [ SELF, api ] } }
        operations:
          create:
            implementation:
              primary: { type: inventory:HTTP, file: create.yaml }
            inputs:
              gigabytes: { value: { $get_property: [ SELF, gigabytes ] } }
            outputs:
              id: { type: string, mapping: [ SELF, id ] }
              device: { type: string, mapping: [ SELF, device ] }
          delete:
            implementation:
              primary: { type: inventory:HTTP, file: delete.yaml }
            inputs:
              id: { value: { $get_attribute: [ SELF, id ] } }

service_template:
  inputs:
    api: { type: string, description: The API's base URL. }
  node_templates:
    volume:
      type: Volume
      properties: { api: { $get_input: api }, gigabytes: 20 }
  outputs:
    result: { value: { $get_attribute: [ volume, device ] } }
