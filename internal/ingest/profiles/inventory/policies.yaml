tosca_definitions_version: tosca_2_0
description: Policies and groups that the planner acts on.

policy_types:
  Placement:
    description: Ranks and restricts the targets of its nodes' requirements.
    properties:
      requirement:
        description: The requirement that it governs. Without it, those that give a host.
        type: string
        required: false
      strategy:
        description: Whether to prefer the targets with the fewest dependents, or the most.
        type: string
        default: spread
        validation: { $valid_values: [ $value, [ spread, pack ] ] }
      together:
        description: A property that all targets must share, or "address" for one target.
        type: string
        required: false
      apart:
        description: A property in which all targets must differ, or "address" for different targets.
        type: string
        required: false

  Rollout:
    description: Limits how many instances of each of its nodes a change takes out of service at once.
    properties:
      max_unavailable:
        type: integer
        validation: { $greater_than: [ $value, 0 ] }

  Retry:
    description: Tries a failed operation of its nodes again, with back-off.
    properties:
      retries:
        type: integer
        default: 3
        validation: { $and: [ { $greater_or_equal: [ $value, 0 ] }, { $less_or_equal: [ $value, 100 ] } ] }

  Scaling:
    description: Scales each of its nodes on the mean of an attribute that the instances report.
    properties:
      attribute: { type: string }
      above: { description: It scales out past this figure., type: float }
      below: { description: It scales in under this figure., type: float, required: false }
      min: { type: integer, default: 1, validation: { $greater_or_equal: [ $value, 0 ] } }
      max: { type: integer, validation: { $greater_than: [ $value, 0 ] } }
      step: { type: integer, default: 1, validation: { $greater_than: [ $value, 0 ] } }
      cooldown: { description: The seconds for which it rests after acting., type: integer, default: 60 }

  Healing:
    description: Heals an instance of its nodes that is reported unhealthy.
    properties:
      cooldown: { description: The seconds for which it rests after acting., type: integer, default: 60 }

group_types:
  Appliance:
    description: Nodes that one artifact, such as an image, deploys together.
    properties:
      node:
        description: The node whose operations deploy that artifact. It hosts the members.
        type: string
      started:
        description: The members that it leaves started. The others are left installed.
        type: list
        entry_schema: string
        default: []
