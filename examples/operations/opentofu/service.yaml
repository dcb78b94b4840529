tosca_definitions_version: tosca_2_0
description: An OpenTofu module. One with providers to download or call needs --grant-network.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

node_types:
  Subnets:
    derived_from: Root
    properties:
      network: { type: string }
    attributes:
      first: { type: string }
    artifacts:
      module: { type: inventory:OpenTofu, file: module }
    interfaces:
      Standard:
        inputs:
          network: { value: { $get_property: [ SELF, network ] } }
        operations:
          create: &apply
            implementation: module
            outputs:
              first: { type: string, mapping: [ SELF, first ] }
          modify: *apply
          delete: module

service_template:
  inputs:
    network: { type: string, default: 10.0.0.0/16 }
  node_templates:
    subnets:
      type: Subnets
      properties: { network: { $get_input: network } }
  outputs:
    result: { value: { $get_attribute: [ subnets, first ] } }
