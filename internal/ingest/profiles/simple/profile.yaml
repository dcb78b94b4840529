# The normative types of the Simple Profile. Where versions 1.0 to 1.3 differ, a type admits what any
# of them does. The profile org.oasis-open.simple:2.0 is this file under the short names.
tosca_definitions_version: tosca_simple_yaml_1_3

dsl_definitions:
  text: &text { type: string, required: false }
  texts: &texts { type: list, entry_schema: string, required: false }
  port: &port { type: network.PortDef, required: false }
  ports: &ports { type: range, required: false, constraints: [ { in_range: [ 1, 65535 ] } ] }
  size: &size { type: scalar-unit.size, required: false, constraints: [ { greater_or_equal: 0 B } ] }
  credential: &credential { type: Credential, required: false }

data_types:
  tosca.datatypes.Root: {}
  tosca.datatypes.json: { derived_from: string }
  tosca.datatypes.xml: { derived_from: string }
  tosca.datatypes.Credential:
    derived_from: Root
    properties:
      protocol: *text
      token_type: { type: string, default: password }
      token: { type: string }
      keys: { type: map, entry_schema: string, required: false }
      user: *text
  tosca.datatypes.TimeInterval:
    derived_from: Root
    properties:
      start_time: { type: timestamp }
      end_time: { type: timestamp }
  tosca.datatypes.network.NetworkInfo:
    derived_from: Root
    properties: { network_name: *text, network_id: *text, addresses: *texts }
  tosca.datatypes.network.PortInfo:
    derived_from: Root
    properties: { port_name: *text, port_id: *text, network_id: *text, mac_address: *text, addresses: *texts }
  tosca.datatypes.network.PortDef:
    derived_from: integer
    constraints: [ { in_range: [ 1, 65535 ] } ]
  tosca.datatypes.network.PortSpec:
    derived_from: Root
    properties:
      protocol: { type: string, default: tcp, constraints: [ { valid_values: [ tcp, udp, igmp, icmp ] } ] }
      source: *port
      source_range: *ports
      target: *port
      target_range: *ports

artifact_types:
  tosca.artifacts.Root: {}
  tosca.artifacts.File: { derived_from: Root }
  tosca.artifacts.Deployment: { derived_from: Root }
  tosca.artifacts.Deployment.Image: { derived_from: Deployment }
  tosca.artifacts.Deployment.Image.VM: { derived_from: Deployment.Image }
  tosca.artifacts.Deployment.Image.VM.ISO: { derived_from: Deployment.Image.VM, file_ext: [ iso ] }
  tosca.artifacts.Deployment.Image.VM.QCOW2: { derived_from: Deployment.Image.VM, file_ext: [ qcow2 ] }
  tosca.artifacts.Deployment.Image.Container.Docker: { derived_from: Deployment.Image }
  tosca.artifacts.Implementation: { derived_from: Root }
  tosca.artifacts.Implementation.Bash: { derived_from: Implementation, file_ext: [ sh ] }
  tosca.artifacts.Implementation.Python: { derived_from: Implementation, file_ext: [ py ] }
  tosca.artifacts.template: { derived_from: Root }
  tosca.artifacts.template.Jinja2: { derived_from: template }
  tosca.artifacts.template.Twig: { derived_from: template }

capability_types:
  tosca.capabilities.Root: {}
  tosca.capabilities.Node: { derived_from: Root }
  tosca.capabilities.Attachment: { derived_from: Root }
  tosca.capabilities.Network: { derived_from: Root, properties: { name: *text } }
  tosca.capabilities.Storage: { derived_from: Root, properties: { name: *text } }
  tosca.capabilities.network.Bindable: { derived_from: Node }
  tosca.capabilities.network.Linkable: { derived_from: Node }
  tosca.capabilities.Container:
    derived_from: Root
    properties:
      name: *text
      num_cpus: { type: integer, required: false, constraints: [ { greater_or_equal: 1 } ] }
      cpu_frequency: { type: scalar-unit.frequency, required: false, constraints: [ { greater_or_equal: 0.1 GHz } ] }
      disk_size: *size
      mem_size: *size
  tosca.capabilities.Compute: { derived_from: Container }
  tosca.capabilities.Container.Docker:
    derived_from: Container
    properties:
      version: { type: list, entry_schema: version, required: false }
      publish_all: { type: boolean, default: false }
      publish_ports: &specs { type: list, entry_schema: network.PortSpec, required: false }
      expose_ports: *specs
      volumes: *texts
      host_id: *text
      volume_id: *text
  tosca.capabilities.Endpoint:
    derived_from: Root
    properties:
      protocol: { type: string, default: tcp }
      port: *port
      secure: { type: boolean, required: false, default: false }
      url_path: *text
      port_name: *text
      network_name: { type: string, required: false, default: PRIVATE }
      initiator: { type: string, required: false, default: source, constraints: [ { valid_values: [ source, target, peer ] } ] }
      ports: { type: map, entry_schema: network.PortSpec, required: false }
    attributes:
      ip_address: { type: string }
  tosca.capabilities.Endpoint.Admin:
    derived_from: Endpoint
    properties:
      secure: { default: true }
  tosca.capabilities.Endpoint.Database: { derived_from: Endpoint }
  tosca.capabilities.Endpoint.Public:
    derived_from: Endpoint
    properties:
      network_name: { default: PUBLIC }
      floating: { type: boolean, default: false }
      dns_name: *text
  tosca.capabilities.OperatingSystem:
    derived_from: Root
    properties:
      architecture: *text
      type: *text
      distribution: *text
      version: { type: version, required: false }
  tosca.capabilities.Scalable:
    derived_from: Root
    properties:
      min_instances: { type: integer, default: 1 }
      max_instances: { type: integer, default: 1 }
      default_instances: { type: integer, required: false }

interface_types:
  tosca.interfaces.Root: {}
  tosca.interfaces.node.lifecycle.Standard:
    derived_from: Root
    operations: { create: {}, configure: {}, start: {}, modify: {}, stop: {}, delete: {} }
  tosca.interfaces.relationship.Configure:
    derived_from: Root
    operations:
      pre_configure_source: {}
      pre_configure_target: {}
      post_configure_source: {}
      post_configure_target: {}
      add_target: {}
      add_source: {}
      target_changed: {}
      remove_target: {}
      remove_source: {}

relationship_types:
  tosca.relationships.Root:
    attributes: &identity
      tosca_id: { type: string }
      tosca_name: { type: string }
      state: { type: string }
    interfaces:
      Configure: { type: Configure }
  tosca.relationships.DependsOn: { derived_from: Root }
  tosca.relationships.HostedOn:
    derived_from: Root
    metadata: { relationship_kind: CONTAINMENT }
    valid_target_types: [ Container ]
  tosca.relationships.ConnectsTo:
    derived_from: Root
    valid_target_types: [ Endpoint ]
    properties:
      credential: *credential
  tosca.relationships.RoutesTo: { derived_from: ConnectsTo }
  tosca.relationships.AttachesTo:
    derived_from: Root
    valid_target_types: [ Attachment ]
    properties:
      location: { type: string, required: false, constraints: [ { min_length: 1 } ] }
      device: *text
  tosca.relationships.network.LinksTo: { derived_from: DependsOn, valid_target_types: [ network.Linkable ] }
  tosca.relationships.network.BindsTo: { derived_from: DependsOn, valid_target_types: [ network.Bindable ] }

# No normative requirement is mandatory: one that a template leaves out is not looked for.
node_types:
  tosca.nodes.Root:
    description: What every node has.
    attributes: *identity
    capabilities:
      feature: Node
    requirements:
      - dependency: { capability: Node, relationship: DependsOn, occurrences: [ 0, UNBOUNDED ] }
    interfaces:
      Standard: { type: Standard }
  tosca.nodes.Abstract.Compute:
    description: Something that runs software.
    derived_from: Root
    capabilities:
      host: Compute
  tosca.nodes.Compute:
    description: A real or virtual machine.
    derived_from: Abstract.Compute
    attributes:
      private_address: { type: string }
      public_address: { type: string }
      networks: { type: map, entry_schema: network.NetworkInfo }
      ports: { type: map, entry_schema: network.PortInfo }
    capabilities:
      os: OperatingSystem
      endpoint: Endpoint.Admin
      scalable: Scalable
      binding: network.Bindable
    requirements:
      - local_storage: { capability: Attachment, relationship: AttachesTo, occurrences: [ 0, UNBOUNDED ] }
  tosca.nodes.SoftwareComponent:
    description: Software on a machine.
    derived_from: Root
    properties:
      component_version: { type: version, required: false }
      admin_credential: *credential
    requirements:
      - host: { capability: Container, node: Compute, relationship: HostedOn, occurrences: [ 0, 1 ] }
  tosca.nodes.WebServer:
    description: Software that hosts web applications.
    derived_from: SoftwareComponent
    capabilities:
      data_endpoint: Endpoint
      admin_endpoint: Endpoint.Admin
      host: { type: Compute, valid_source_types: [ WebApplication ] }
  tosca.nodes.WebApplication:
    description: An application on a web server.
    derived_from: Root
    properties:
      context_root: *text
    capabilities:
      app_endpoint: Endpoint
    requirements:
      - host: { capability: Container, node: WebServer, relationship: HostedOn, occurrences: [ 0, 1 ] }
  tosca.nodes.DBMS:
    description: Software that hosts databases.
    derived_from: SoftwareComponent
    properties:
      root_password: *text
      port: { type: integer, required: false }
    capabilities:
      host: { type: Compute, valid_source_types: [ Database ] }
  tosca.nodes.Database:
    description: One database.
    derived_from: Root
    properties:
      name: *text
      port: { type: integer, required: false }
      user: *text
      password: *text
    capabilities:
      database_endpoint: Endpoint.Database
    requirements:
      - host: { capability: Container, node: DBMS, relationship: HostedOn, occurrences: [ 0, 1 ] }
  tosca.nodes.Abstract.Storage:
    description: Something that keeps data.
    derived_from: Root
    properties: { name: *text, size: *size }
  tosca.nodes.Storage.ObjectStorage:
    description: A store of objects.
    derived_from: Abstract.Storage
    properties: { maxsize: *size }
    capabilities:
      storage_endpoint: Endpoint
  tosca.nodes.Storage.BlockStorage:
    description: A volume that a machine attaches.
    derived_from: Abstract.Storage
    properties: { volume_id: *text, snapshot_id: *text }
    capabilities:
      attachment: Attachment
  tosca.nodes.Container.Runtime:
    description: Software that hosts containers.
    derived_from: SoftwareComponent
    capabilities:
      host: Compute
      scalable: Scalable
  tosca.nodes.Container.Application:
    description: An application in a container.
    derived_from: Root
    requirements:
      - host: { capability: Container, node: Container.Runtime, relationship: HostedOn, occurrences: [ 0, 1 ] }
      - storage: { capability: Storage, occurrences: [ 0, UNBOUNDED ] }
      - network: { capability: Endpoint, occurrences: [ 0, UNBOUNDED ] }
  tosca.nodes.Container.Application.Docker: { derived_from: Container.Application }
  tosca.nodes.LoadBalancer:
    description: Something that spreads requests over applications.
    derived_from: Root
    properties:
      algorithm: *text
    capabilities:
      client: Endpoint.Public
    requirements:
      - application: { capability: Endpoint, relationship: RoutesTo, occurrences: [ 0, UNBOUNDED ] }
  tosca.nodes.network.Network:
    description: A logical network.
    derived_from: Root
    properties:
      ip_version: { type: integer, required: false, default: 4, constraints: [ { valid_values: [ 4, 6 ] } ] }
      cidr: *text
      start_ip: *text
      end_ip: *text
      gateway_ip: *text
      network_name: *text
      network_id: *text
      segmentation_id: *text
      network_type: *text
      physical_network: *text
      dhcp_enabled: { type: boolean, required: false, default: true }
    capabilities:
      link: network.Linkable
  tosca.nodes.network.Port:
    description: The point at which a machine joins a network.
    derived_from: Root
    properties:
      ip_address: *text
      order: { type: integer, default: 0, constraints: [ { greater_or_equal: 0 } ] }
      is_default: { type: boolean, required: false, default: false }
      ip_range_start: *text
      ip_range_end: *text
    requirements:
      - link: { capability: network.Linkable, relationship: network.LinksTo, occurrences: [ 0, 1 ] }
      - binding: { capability: network.Bindable, relationship: network.BindsTo, occurrences: [ 0, 1 ] }
  tosca.nodes.network.FloatingIP:
    description: A public address that can move between ports.
    derived_from: Root
    properties:
      floating_network: { type: string }
      floating_ip_address: *text
      port_id: *text
    requirements:
      - link: { capability: Node, node: network.Port, relationship: DependsOn, occurrences: [ 0, 1 ] }

group_types:
  tosca.groups.Root:
    interfaces:
      Standard: { type: Standard }

policy_types:
  tosca.policies.Root: {}
  tosca.policies.Placement: { derived_from: Root }
  tosca.policies.Scaling: { derived_from: Root }
  tosca.policies.Update: { derived_from: Root }
  tosca.policies.Performance: { derived_from: Root }
  tosca.policies.Monitoring: { derived_from: Root }
  tosca.policies.Reservation: { derived_from: Root }
