tosca_definitions_version: tosca_2_0
description: A balancer to add to the running shop. With `all` it follows the web processes as they come and go.

service_template:
  node_templates:
    balancer:
      type: Balancer
      requirements:
        - backend: { node: Web, directives: [ internal, all ] }

  outputs:
    url: { value: { $get_attribute: [ balancer, url ] } }
