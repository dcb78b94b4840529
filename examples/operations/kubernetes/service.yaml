tosca_definitions_version: tosca_2_0
description: A deployment and its service. Deploy it with --grant-network and a credential that gives KUBECONFIG.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

node_types:
  WebApp:
    derived_from: Root
    properties:
      replicas: { type: integer }
    attributes:
      cluster_ip: { type: string }
    artifacts:
      manifest:
        type: inventory:Kubernetes
        file: manifest.yaml
        properties:
          outputs: { cluster_ip: /Service/shop/spec/clusterIP }
    interfaces:
      Standard:
        inputs:
          replicas: { value: { $get_property: [ SELF, replicas ] } }
        operations:
          create:
            implementation: manifest
            outputs:
              cluster_ip: { type: string, mapping: [ SELF, cluster_ip ] }
          modify: manifest
          delete: manifest

service_template:
  inputs:
    replicas: { type: integer, default: 2 }
  node_templates:
    app:
      type: WebApp
      properties: { replicas: { $get_input: replicas } }
  outputs:
    result: { value: { $get_attribute: [ app, cluster_ip ] } }
