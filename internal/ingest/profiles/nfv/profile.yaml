tosca_definitions_version: tosca_simple_yaml_1_3
description: The types of the NFV 1.0 profile. No requirement is met unless a template assigns it.

imports:
  - profile: org.oasis-open.simple:1.3

capability_types:
  tosca.capabilities.nfv.VirtualLinkable: { derived_from: network.Linkable }
  tosca.capabilities.nfv.VirtualBindable: { derived_from: network.Bindable }
  tosca.capabilities.nfv.Forwarder: { derived_from: Root }
  tosca.capabilities.nfv.Metric: { derived_from: Endpoint }
  tosca.capabilities.nfv.HA: { derived_from: Root, valid_source_types: [ nfv.VDU ] }
  tosca.capabilities.nfv.HA.ActiveActive: { derived_from: nfv.HA }
  tosca.capabilities.nfv.HA.ActivePassive: { derived_from: nfv.HA }

relationship_types:
  tosca.relationships.nfv.VirtualLinksTo: { derived_from: network.LinksTo, valid_target_types: [ nfv.VirtualLinkable ] }
  tosca.relationships.nfv.VirtualBindsTo: { derived_from: network.BindsTo, valid_target_types: [ nfv.VirtualBindable ] }
  tosca.relationships.nfv.ForwardsTo: { derived_from: Root, valid_target_types: [ nfv.Forwarder ] }
  tosca.relationships.nfv.Monitor: { derived_from: ConnectsTo, valid_target_types: [ nfv.Metric ] }
  tosca.relationships.nfv.HA: { derived_from: Root, valid_target_types: [ nfv.HA ] }

node_types:
  tosca.nodes.nfv.VNF:
    description: A network function.
    derived_from: Root
    properties:
      id: { type: string }
      vendor: { type: string }
      version: { type: version }
    requirements:
      - virtualLink: &link { capability: nfv.VirtualLinkable, relationship: nfv.VirtualLinksTo, occurrences: [ 0, UNBOUNDED ] }
  tosca.nodes.nfv.VDU:
    description: A machine that runs part of a network function.
    derived_from: Compute
    capabilities:
      high_availability: nfv.HA
      virtualbinding: nfv.VirtualBindable
      monitoring_parameter: nfv.Metric
    requirements:
      - high_availability: { capability: nfv.HA, relationship: nfv.HA, occurrences: [ 0, 1 ] }
  tosca.nodes.nfv.CP:
    description: The point at which a machine joins a virtual link.
    derived_from: network.Port
    properties:
      type: { type: string, required: false }
    attributes:
      address: { type: string }
    requirements:
      - virtualLink: *link
      - virtualBinding: { capability: nfv.VirtualBindable, relationship: nfv.VirtualBindsTo, occurrences: [ 0, 1 ] }
  tosca.nodes.nfv.VL:
    description: A virtual link.
    derived_from: network.Network
    properties:
      vendor: { type: string }
    capabilities:
      virtual_linkable: nfv.VirtualLinkable
  tosca.nodes.nfv.VL.ELine: { derived_from: nfv.VL, description: A link between two points. }
  tosca.nodes.nfv.VL.ELAN: { derived_from: nfv.VL, description: A link among many points. }
  tosca.nodes.nfv.VL.ETree: { derived_from: nfv.VL, description: A link from a root to its leaves. }
  tosca.nodes.nfv.FP:
    description: The path that some traffic takes.
    derived_from: Root
    properties:
      policy: { type: string, required: false }
    requirements:
      - forwarder: { capability: nfv.Forwarder, relationship: nfv.ForwardsTo, occurrences: [ 0, UNBOUNDED ] }

group_types:
  tosca.groups.nfv.VNFFG:
    description: A graph of forwarding paths.
    derived_from: Root
    properties:
      vendor: { type: string }
      version: { type: string }
      number_of_endpoints: { type: integer }
      dependent_virtual_link: &names { type: list, entry_schema: string }
      connection_point: *names
      constituent_vnfs: *names
