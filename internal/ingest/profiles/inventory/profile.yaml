tosca_definitions_version: tosca_2_0
profile: inventory:1.0
description: The types that this orchestrator gives a meaning.
imports:
  - policies.yaml
  - operations.yaml
