tosca_definitions_version: tosca_2_0
artifact_types:
  Shell: { file_ext: [sh] }
interface_types:
  Lifecycle:
    operations:
      start: { description: Starts it. }
      check: { description: Fails while the test says that it is unwell. }
capability_types:
  Compute:
    properties:
      cpus: { type: integer, default: 8 }
relationship_types:
  RunsOn:
    metadata: { relationship_kind: CONTAINMENT }
node_types:
  Host:
    properties:
      zone: { type: string }
    capabilities:
      compute: Compute
  Web:
    properties:
      greeting: { type: string }
    requirements:
      - host: { capability: Compute, relationship: RunsOn, count_range: [1, 1] }
    interfaces:
      Lifecycle:
        type: Lifecycle
        operations:
          check: step.sh
          start:
            implementation: step.sh
            inputs:
              GREETING: { type: string, value: { $get_property: [SELF, greeting] } }
