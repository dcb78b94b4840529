tosca_definitions_version: tosca_2_0
description: A shell script and a Python script in the sandbox, and a process that outlives its step.
imports:
  - profile: org.oasis-open.simple:2.0

node_types:
  Ticker:
    derived_from: Root
    attributes:
      label: { type: string }
      pid: { type: integer }
    interfaces:
      Standard:
        operations:
          create:
            implementation: create.py
            inputs:
              WORDS: { value: [ tick, tock ] }
            outputs:
              label: { type: string, mapping: [ SELF, label ] }
          start:
            implementation: start.sh
            inputs:
              LABEL: { value: { $get_attribute: [ SELF, label ] } }
            outputs:
              pid: { type: integer, mapping: [ SELF, pid ] }
          stop:
            implementation: stop.sh
            inputs:
              PID: { value: { $get_attribute: [ SELF, pid ] } }

service_template:
  node_templates:
    ticker: { type: Ticker }
  outputs:
    result: { value: { $get_attribute: [ ticker, label ] } }
