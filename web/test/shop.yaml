tosca_definitions_version: tosca_2_0
metadata: { template_name: shop }
imports: [types.yaml]
service_template:
  inputs:
    replicas: { type: integer, default: 2, description: How many web servers to run. }
    cpus: { type: integer, description: What each takes of its host. }
    greeting: { type: string, default: hello }
  node_templates:
    web:
      type: Web
      count: { $get_input: replicas }
      properties: { greeting: { $get_input: greeting } }
      requirements:
        - host:
            node: Host
            node_filter: { $equal: [{ $get_property: [SELF, TARGET, zone] }, east] }
            allocation: { cpus: { $get_input: cpus } }
  workflows:
    inspect:
      steps:
        webs: { target: web, activities: [{ call_operation: Lifecycle.check }] }
    resize:
      inputs:
        size: { type: integer }
      steps:
        webs:
          target: web
          activities:
            - delegate: { workflow: scale, inputs: { count: { $get_input: size } } }
