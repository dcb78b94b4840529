tosca_definitions_version: tosca_2_0
metadata: { template_name: platform }
imports: [types.yaml]
service_template:
  node_templates:
    east:
      type: Host
      count: 2
      properties: { zone: east }
    west:
      type: Host
      properties: { zone: west }
