tosca_definitions_version: tosca_2_0
metadata: { template_name: shop, template_version: 1.10 }
imports:
  - { url: types.yaml, namespace: s }

service_template:
  inputs:
    webs: { type: integer, default: 2 }
  node_templates:
    host:
      type: s:Host
      properties: { rack: $$1 }
      capabilities:
        room: { directives: [ internal ] }
    db:
      type: s:Process
      properties:
        login: { token: opensesame }
    web:
      type: s:Web
      count: { $get_input: webs }
      requirements:
        - host:
            node: host
            relationship: s:DeepInside
            allocation: { space: 2 kB }
            node_filter: { $has_prefix: [ { $get_property: [ SELF, TARGET, rack ] }, r ] }
        - calls: { node: [ db, 0 ], relationship: patient }
      interfaces:
        life:
          inputs: { MODE: fast }
          operations:
            start: scripts/run.sh
    spare:
      copy: db
      properties:
        login: { user: guest }
  relationship_templates:
    patient: { type: s:Calls, properties: { retries: 5 } }
  groups:
    front: { type: s:Tier, members: [ web ] }
  policies:
    - watch:
        type: s:Watch
        targets: [ front ]
        triggers:
          restart:
            event: life.alarm
            action: [ { call_operation: life.start } ]
  workflows:
    bounce:
      steps:
        first: { target: front, activities: [ { set_state: stopping } ], on_success: second }
        second: { target: db, activities: [ { call_operation: { operation: life.start, inputs: { MODE: safe } } } ] }
  outputs:
    pid: { value: { $get_attribute: [ db, pid ] } }
  substitution_mappings:
    node_type: s:Process
    properties:
      weight: webs
      [ CAPABILITY, socket, port ]: webs
    attributes: { pid: pid }
    capabilities: { socket: [ web, socket ] }
    requirements:
      - host: [ db, host ]
      - calls: [ db, calls ]
      - [ calls, UNBOUNDED ]: [ [ db, calls ], [ spare, calls ] ]
    interfaces:
      life: { start: bounce }
