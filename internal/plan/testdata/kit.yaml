tosca_definitions_version: tosca_2_0

interface_types:
  Life:
    operations:
      create: { description: Make it. }
      configure: { description: Configure it. }
      start: { description: Start it. }
      modify: { description: Change it. }
      stop: { description: Stop it. }
      delete: { description: Delete it. }
  Wire:
    operations:
      pre_configure_source: { description: A hook. }
      pre_configure_target: { description: A hook. }
      post_configure_source: { description: A hook. }
      post_configure_target: { description: A hook. }
      add_target: { description: Connect. }
      target_changed: { description: Follow. }
      remove_target: { description: Disconnect. }
  Chores:
    metadata: { inventory.workflow.tidy: [ sweep, polish ] }
    operations:
      sweep:
        inputs:
          SAY: { type: string, required: false }
      polish: { description: A chore. }
      check: { description: Look at it. }
    notifications:
      report: { description: News. }

capability_types:
  Room:
    properties:
      cores: { type: integer, default: 4 }
  Port: { description: Something to talk to. }

relationship_types:
  On:
    metadata: { relationship_kind: CONTAINMENT }
  Needs: { description: A plain dependency. }
  BindsTo:
    interfaces:
      Wire:
        type: Wire
        operations: { add_target: log.sh }
  Talks:
    interfaces:
      Wire:
        type: Wire
        operations: { add_target: log.sh, target_changed: log.sh, remove_target: log.sh }
  Hooked:
    interfaces:
      Wire:
        type: Wire
        operations: { pre_configure_source: log.sh, pre_configure_target: log.sh, post_configure_source: log.sh, post_configure_target: log.sh }

node_types:
  Plain:
    properties:
      tag: { type: string, required: false }
      site: { type: string, required: false }
    attributes:
      serial: { type: string }
      load: { type: integer }
      pods: { type: map, entry_schema: { type: map, entry_schema: string } }
    capabilities:
      port: Port
    requirements:
      - on: { capability: Room, relationship: On, count_range: [ 0, 1 ] }
      - needs: { capability: Port, relationship: Needs, count_range: [ 0, UNBOUNDED ] }
      - talks: { capability: Port, relationship: Talks, count_range: [ 0, UNBOUNDED ] }
      - hooked: { capability: Port, relationship: Hooked, count_range: [ 0, 1 ] }
      - binds: { capability: Room, relationship: BindsTo, count_range: [ 0, 1 ] }
    interfaces:
      Life: { type: Life }
      Chores:
        type: Chores
        notifications:
          report:
            outputs:
              load: [ SELF, load ]
              pods: [ SELF, pods ]
  Rack:
    derived_from: Plain
    capabilities:
      room: Room
  # Made has only what makes and deletes it.
  Made:
    derived_from: Plain
    interfaces:
      Life:
        operations:
          create:
            implementation: log.sh
            outputs:
              serial: [ SELF, serial ]
          delete: log.sh
      Chores:
        operations: { sweep: log.sh, polish: log.sh, check: log.sh }
  Box:
    derived_from: Made
    capabilities:
      room: Room
  # Daemon is configured with its tag.
  Daemon:
    derived_from: Made
    interfaces:
      Life:
        operations:
          configure:
            implementation: log.sh
            inputs:
              SAY: { $get_property: [ SELF, tag ] }
          start: log.sh
          stop:
            implementation: log.sh
            inputs:
              SAY: { $get_property: [ SELF, tag ] }
  Abstract:
    derived_from: Plain
    capabilities:
      room: Room
