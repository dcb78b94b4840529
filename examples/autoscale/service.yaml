tosca_definitions_version: tosca_2_0
description: Workers that scale on the load that is reported of them, and are healed when reported unhealthy.
imports:
  - profile: org.oasis-open.simple:2.0
  - profile: inventory:1.0
    namespace: inventory

interface_types:
  Monitor:
    notifications:
      measured: { description: "A worker's load, in percent." }
      probed: { description: Whether a worker answered. }

node_types:
  Worker:
    derived_from: Root
    attributes:
      load: { type: integer }
      healthy: { type: boolean, default: true }
    interfaces:
      Standard:
        operations:
          start: worker.sh
          stop: worker.sh
      Monitor:
        type: Monitor
        notifications:
          measured:
            outputs:
              load: [ SELF, load ]
          probed:
            outputs:
              healthy: [ SELF, healthy ]

service_template:
  inputs:
    cooldown: { description: The seconds for which a policy rests after acting., type: integer, default: 30 }

  node_templates:
    worker:
      type: Worker
      count: 2

  policies:
    - follow_load:
        type: inventory:Scaling
        targets: [ worker ]
        properties: { attribute: load, above: 75.0, below: 25.0, min: 2, max: 4, cooldown: { $get_input: cooldown } }
    - mend:
        type: inventory:Healing
        targets: [ worker ]
        properties: { cooldown: { $get_input: cooldown } }
