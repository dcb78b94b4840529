tosca_definitions_version: tosca_simple_yaml_1_3
description: The types of both published drafts of the NFV 1.0 profile. No requirement is mandatory.

imports:
  - profile: org.oasis-open.simple:1.3

dsl_definitions:
  text: &text { type: string, required: false }
  texts: &texts { type: list, entry_schema: string, required: false }
  count: &count { type: integer, required: false }
  flag: &flag { type: boolean, required: false }
  size: &size { type: scalar-unit.size, required: false }
  table: &table { type: map, required: false }

data_types:
  tosca.datatypes.nfv.L2AddressData:
    properties: { mac_address_assignment: *flag }
  tosca.datatypes.nfv.L3AddressData:
    properties: { ip_address_assignment: *flag, floating_ip_activated: *flag, ip_address_type: *text, number_of_ip_address: *count }
  tosca.datatypes.nfv.AddressData:
    properties:
      address_type: { type: string }
      l2_address_data: { type: nfv.L2AddressData, required: false }
      l3_address_data: { type: nfv.L3AddressData, required: false }
  tosca.datatypes.nfv.VirtualNetworkInterfaceRequirements:
    properties: { name: *text, description: *text, support_mandatory: *flag, requirement: *text }
  tosca.datatypes.nfv.ConnectivityType:
    properties: { layer_protocol: { type: string }, flow_pattern: *text }
  tosca.datatypes.nfv.RequestedAdditionalCapability:
    properties:
      requested_additional_capability_name: *text
      support_mandatory: *flag
      min_requested_additional_capability_version: *text
      preferred_requested_additional_capability_version: *text
      target_performance_parameters: *table
  tosca.datatypes.nfv.VirtualMemory:
    properties: { virtual_mem_size: *size, virtual_mem_oversubscription_policy: *text, numa_enabled: *flag }
  tosca.datatypes.nfv.VirtualCpuPinning:
    properties: { cpu_pinning_policy: *text, cpu_pinning_map: *table }
  tosca.datatypes.nfv.VirtualCpu:
    properties:
      cpu_architecture: *text
      num_virtual_cpu: *count
      virtual_cpu_clock: { type: scalar-unit.frequency, required: false }
      virtual_cpu_oversubscription_policy: *text
      virtual_cpu_pinning: { type: nfv.VirtualCpuPinning, required: false }
  tosca.datatypes.nfv.VnfcConfigurableProperties:
    properties: { additional_vnfc_configurable_properties: *table }

artifact_types:
  tosca.artifacts.nfv.SwImage:
    derived_from: Deployment.Image
    properties:
      name: *text
      version: *text
      checksum: *text
      container_format: *text
      disk_format: *text
      min_disk: *size
      min_ram: *size
      size: *size
      sw_image: *text
      operating_system: *text
      supported_virtualisation_environment: *texts

capability_types:
  tosca.capabilities.nfv.VirtualStorage: { derived_from: Root }
  tosca.capabilities.nfv.VirtualCompute:
    derived_from: Root
    properties:
      requested_additional_capabilities: { type: map, entry_schema: nfv.RequestedAdditionalCapability, required: false }
      virtual_memory: { type: nfv.VirtualMemory, required: false }
      virtual_cpu: { type: nfv.VirtualCpu, required: false }
  tosca.capabilities.nfv.VirtualLinkable: { derived_from: network.Linkable }
  tosca.capabilities.nfv.VirtualBindable: { derived_from: network.Bindable }
  tosca.capabilities.nfv.Forwarder: { derived_from: Root }
  tosca.capabilities.nfv.Metric: { derived_from: Endpoint }
  tosca.capabilities.nfv.HA: { derived_from: Root, valid_source_types: [ nfv.VDU ] }
  tosca.capabilities.nfv.HA.ActiveActive: { derived_from: nfv.HA }
  tosca.capabilities.nfv.HA.ActivePassive: { derived_from: nfv.HA }

relationship_types:
  tosca.relationships.nfv.VDU.AttachedTo: { derived_from: Root, properties: { location: *text } }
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
  tosca.nodes.nfv.VDU.Compute:
    description: The processors and memory of part of a network function.
    derived_from: Compute
    properties:
      name: *text
      description: *text
      boot_order: *texts
      nfvi_constraints: *texts
      configurable_properties: { type: map, entry_schema: nfv.VnfcConfigurableProperties, required: false }
    capabilities:
      virtual_compute: nfv.VirtualCompute
      virtual_binding: nfv.VirtualBindable
      monitoring_parameter: nfv.Metric
    requirements:
      - virtual_storage: { capability: nfv.VirtualStorage, relationship: nfv.VDU.AttachedTo, occurrences: [ 0, UNBOUNDED ] }
  tosca.nodes.nfv.VDU.VirtualStorage:
    description: The storage of part of a network function.
    derived_from: Root
    properties: { type_of_storage: *text, size_of_storage: *size, rdma_enabled: *flag }
    capabilities:
      virtual_storage: nfv.VirtualStorage
  tosca.nodes.nfv.Cpd:
    description: A connection point.
    derived_from: Root
    properties:
      layer_protocol: *text
      role: *text
      description: *text
      address_data: { type: list, entry_schema: nfv.AddressData, required: false }
  tosca.nodes.nfv.VduCpd:
    description: A connection point of a machine.
    derived_from: nfv.Cpd
    properties:
      bitrate_requirement: *count
      virtual_network_interface_requirements: { type: list, entry_schema: nfv.VirtualNetworkInterfaceRequirements, required: false }
    requirements:
      - virtual_link: *link
      - virtual_binding: { capability: nfv.VirtualBindable, relationship: nfv.VirtualBindsTo, occurrences: [ 0, 1 ] }
  tosca.nodes.nfv.VnfVirtualLinkDesc:
    description: A virtual link inside a network function.
    derived_from: Root
    properties:
      connectivity_type: { type: nfv.ConnectivityType, required: false }
      description: *text
      test_access: *texts
      vl_flavours: *table
    capabilities:
      virtual_linkable: nfv.VirtualLinkable
      monitoring_parameters: nfv.Metric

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
