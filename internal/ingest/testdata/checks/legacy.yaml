description: Written as people write TOSCA 1.x.
tosca_definitions_version: tosca_simple_yaml_1_3 # warning: first key
node_types:
  Unused:
    derived_from: Nothing # warning: no node type "Nothing"
  Used:
    derived_from: tosca.nodes.Compte # error: did you mean "tosca.nodes.Compute"
  Service:
    properties:
      port: { type: integer, required: yes, default: "80" } # warning: true or false
      code: { type: string, required: false, constraints: [ { pattern: "[a-z]+" } ] }
      size: { type: bignum, required: false } # warning: no data type "bignum"
    interfaces:
      Standard:
        create: create.sh # warning: belongs under operations
        operations:
          start: [] # warning: is empty
topology_template:
  inputs: # warning: is empty
  node_templates:
    used: { type: Used }
    twin: { type: Compute }
    twin: { type: Compute } # error: is repeated
    service:
      type: Service
      description: first
      description: second # warning: is repeated
      properties:
        code: abc1 # error: fails the validation
        colour: red # error: no property "colour"
      requirements:
        - extra: twin # warning: no requirement "extra"
        - dependancy: twin # error: did you mean "dependency"
    misplaced:
      type: Database
      requirements:
        - host: twin # warning: does not derive from tosca.nodes.DBMS
    hen: { type: WebServer, requirements: [ { host: egg } ] } # error: hosts form a cycle # warning: does not derive # warning: rule out
    egg: { type: WebServer, requirements: [ { host: hen } ] } # warning: does not derive # warning: rule out
  policies:
    - alarm:
        type: tosca.policies.Scaling
        triggers:
          foreign: # warning: never fires
            event: load
            condition: { constraint: load is high } # warning: must be a map
            action: []
