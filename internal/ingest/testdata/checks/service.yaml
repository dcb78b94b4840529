tosca_definitions_version: tosca_2_0
imports: [ types.yaml ]
functions:
  twice: { signatures: [ { arguments: [ integer ], result: integer } ] }
service_template:
  inputs:
    name: { type: string, default: a }
    maybe: { type: string, required: false }
    pin: { type: integer, default: abcd, metadata: { inventory.secret: true } } # error: (secret) is not a valid integer
  node_templates:
    host: { type: Host }
    typo: { type: Hots } # error: did you mean "Host"
    twin: { type: Host }
    twin: { type: Host } # error: is repeated
    a/b: { type: Host } # error: cannot hold /
    many: { type: Host, count: 2000000000 } # error: count must be from 0 to the limit
    named: { type: Host, count: { $get_input: name } } # error: is of type integer, but this gives
    echo: { copy: ghost } # error: to copy
    odd: { type: Host, directives: [ selct ] } # error: did you mean "select"
    unfiltered: { type: Host, node_filter: { $equal: [ 1, 1 ] } } # warning: without the directive select
    values:
      type: Web
      properties:
        weight: 10 # error: fails the validation {$less_than
        wieght: 1 # error: did you mean "weight"
        release: 1.10 # warning: in quotes
        login:
          usr: me # error: did you mean "user"
      attributes:
        pid: { $twice: [ x ] } # error: not a valid integer
      capabilities:
        socket: { properties: { port: 0 } } # error: fails the validation
        sockets: {} # error: no capability "sockets"
    calls:
      type: Process
      properties:
        weight: { $quotient: [ 1, 0 ] } # error: zero
        login: { user: me } # error: needs a value for its property token
      interfaces:
        life:
          inputs:
            A: { $get_input: nam } # error: did you mean "name"
            B: { $get_property: [ hosts, rack ] } # error: did you mean "host"
            C: { $get_property: [ SELF, RELATIONSHIP, call, TARGET, x ] } # error: no requirement "call"
            D: { $get_attribute: [ host, CAPABILITY, room, spade ] } # error: did you mean "space"
            E: { $get_property: [ SELF, TARGET, rack ] } # error: only a relationship
            F: { $length: [ a, b ] } # error: takes 1 argument
            G: { $matches: [ a, "(" ] } # error: $matches
            H: { $concat: [ a ], other: 1 } # error: must be the only key
            I: $value # error: only in a validation clause
            J: $HOME # warning: write $$
            K: { $get_artifact: [ SELF, nothing ] } # error: no artifact "nothing"
          operations:
            create:
              outputs:
                pid: [ SELF, pid ] # error: mapped already
    crowded: # error: has 2 targets for the requirement "host"
      type: Process
      requirements:
        - host: host
        - host: twin
    hesitant: # error: has 0 mandatory targets
      type: Process
      requirements:
        - host: { optional: true }
    lost:
      type: Process
      requirements:
        - host: { allocation: { space: 3 } } # error: write a number and a unit
        - calls: host # error: has no capability of type Socket
        - calls: nobody # error: neither a node template nor a node type
        - calls: { relationship: Inside } # error: does not derive from Calls
        - calls: { node_filter: [ a ] } # error: gives a boolean
  groups:
    tier: { type: Tier, members: [ host ] } # error: the members of Tier
  policies:
    - watch:
        type: Watch
        targets: [ host ] # error: the targets of Watch
        triggers:
          mute: { action: [] } # error: needs an event
  workflows:
    round:
      steps:
        one: { target: calls, activities: [], on_success: two } # error: form a cycle
        two: { target: calls, activities: [], on_failure: [ one ] }
        three: { target: calls, activities: [], on_success: four } # error: no step "four"
        acts:
          target: calls
          activities:
            - call_operation: life.stop # error: no operation "life.stop"
            - call_operation: { operation: life.start, inputs: { MOOD: x } } # error: did you mean "MODE"
            - call_operation: { operation: life.start, inputs: { MODE: { $get_input: maybe } } } # error: is optional
            - inline: absent # error: no workflow "absent"
            - inline: deploy
            - wait: 5 # error: an activity is
  outputs: # error: is empty
  substitution_mappings:
    node_type: Process
    properties:
      weight: maybe # error: cannot be mapped
    attributes:
      pid: nothing # error: none named nothing
    capabilities:
      socket: [ host, socket ] # error: has no capability
    requirements:
      - [ calls, UNBOUNDED ]: [ calls, calls ]
      - calls: [ calls, calls ] # error: an earlier mapping
      - host: [ crowded, host ] # warning: names its target
      - host: [ calls, host ]
      - host: [ values, host ] # warning: may have only 1 targets
      - host: host # error: the directive select
