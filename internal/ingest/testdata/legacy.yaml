tosca_definitions_version: tosca_simple_yaml_1_0

node_types:
  Agent:
    derived_from: SoftwareComponent
    properties:
      name: { type: string, constraints: [ { pattern: "[a-z]+" }, { max_length: 5 } ], default: scout }
      verbose: { type: boolean, required: no }
      label: { type: string, required: false }
    attributes:
      key: { type: string, default: { get_operation_output: [ SELF, Standard, create, KEY ] } }
    requirements:
      - store: { capability: Endpoint.Database, relationship: ConnectsTo }
    interfaces:
      Standard:
        create: run.sh

topology_template:
  node_templates:
    server:
      type: tosca.nodes.Compute
      capabilities:
        scalable: { properties: { min_instances: 2, max_instances: 4 } }
        host: { properties: { mem_size: 4gb } }
        os: { properties: { version: 14.10 } }
    plain:
      type: tosca:Compute
    agent:
      type: Agent
      properties: { verbose: yes, label: 010 }
      requirements:
        - host: server
      interfaces:
        Standard:
          start:
            inputs:
              ADDRESS: { get_attribute: [ HOST, private_address ] }
              MEMORY: { get_property: [ server, host, mem_size ] }
    workers:
      type: SoftwareComponent
      occurrences: [ 1, UNBOUNDED ]
      instance_count: 3
      requirements:
        - host:
            node_filter:
              properties:
                - tosca_name: { get_property: [ SELF, component_version ] }
              capabilities:
                - host: { properties: [ { num_cpus: { in_range: [ 2, 4 ] } } ] }
                - tosca.capabilities.OperatingSystem: { properties: [ { type: linux } ] }
    found:
      type: Database
      node_filter: { properties: [ { port: [ { greater_than: 1024 } ] } ] }
  workflows:
    stop:
      preconditions:
        - { target: server, condition: [ { assert: [ { state: [ { equal: started } ] } ] } ] }
      steps:
        halt:
          target: agent
          filter: [ { not: [ { key: [ { min_length: 1 } ] } ] } ]
          activities: [ { call_operation: tosca.interfaces.node.lifecycle.Standard.stop } ]
  outputs:
    machines: { value: { get_nodes_of_type: Compute } }
