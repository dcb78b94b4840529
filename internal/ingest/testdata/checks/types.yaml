tosca_definitions_version: tosca_2_0
description: 7 # error: must be a string
dsl_definitions:
  loose: 1 # error: no anchor
data_types:
  string: { derived_from: integer } # error: built-in
  Hen: { derived_from: Egg }
  Egg: { derived_from: Hen } # error: derives from itself
  Name:
    derived_from: string
    version: 1..2 # error: not a valid version
    properties: { a: { type: string } } # error: cannot have properties
    entry_schema: string # error: only a list or a map
    validation: { $less_than: [ $value, 5 ] } # error: cannot be compared
  Tree:
    properties:
      left: { type: Tree, required: false }
      size: { type: scalar } # error: abstract
      keys: { type: map, key_schema: integer } # error: key_schema must be string
      note: { required: false } # error: lacks the keyname "type"
    validation: { $equal: [ { $value: [ lefts ] }, 1 ] } # error: did you mean "left"
  NoUnits: { derived_from: scalar } # error: lacks the keyname "units"
  NoOne: { derived_from: scalar, units: { k: 1000 } } # error: multiplier 1
  TwoOnes: { derived_from: scalar, units: { a: 1, b: 1 } } # error: needs a canonical_unit
  Halves: { derived_from: scalar, data_type: integer, units: { a: 1, h: 0.5 } } # error: multiplier of "h"
  Mass: { derived_from: scalar, units: { g: 1 }, prefixes: { "": 1, m: 0.001 } }
  Whole: { derived_from: Mass, data_type: integer } # error: cannot change its data_type
  Light: { derived_from: Mass, validation: { $less_than: [ $value, 5 lb ] } } # error: the units are g, mg
  Twice: { derived_from: scalar, units: { B: 1, kB: 1024 }, prefixes: { "": 1, k: 1000 } } # warning: exactly one unit # error: give "kB" two multipliers
  Unitless: { derived_from: float, units: { g: 1 } } # error: derives from scalar
capability_types:
  Plug:
    properties:
      volts: { type: integer }
      pins: { type: integer, value: 2 }
    valid_source_node_types: [ Lamp ]
  Tap: {}
  Loose: # error: is empty
  WidePlug:
    derived_from: Plug
    valid_source_node_types: [ Wall ] # error: may only narrow
    properties:
      volts: { required: false } # error: cannot make the property "volts" optional
      pins: 3 # error: is fixed
interface_types:
  Switch:
    metadata: { inventory.deploy: [ onn ] } # error: did you mean "on"
    operations:
      on: { implementation: on.sh } # error: cannot give an implementation
      off: { outputs: { at: [ SELF, at ] } } # error: cannot map an output
relationship_types:
  Wire:
    metadata: { relationship_kind: CONTAINS } # error: is one of CONTAINMENT
functions:
  idle: {} # error: at least one entry
node_types:
  Wall:
    capabilities:
      plug: { type: Plug, properties: { amps: { type: integer } } } # error: no property "amps" to refine
  Lamp:
    properties:
      watts: { type: integer, default: bright } # error: not a valid integer
      lit: { type: boolean, default: True } # error: is written true
      weight: { type: Mass, default: 5g } # error: a space
      parts: { type: list } # warning: no entry_schema
      old: { type: integer, constraints: [ { greater_than: 0 } ] } # warning: keyname of TOSCA 1.x
    requirements:
      - power: { capability: Plug, count_range: [ 1, 2 ] }
      - water: { capability: Tap, count_range: [ 2, 1 ] } # error: the lower first
      - water: Tap # error: defined twice
    interfaces:
      switch: { type: Switch, operations: { dim: dim.sh } } # error: no operation or notification "dim"
    artifacts:
      manual: { file: manual.pdf } # error: lacks the keyname "type"
  Torch:
    derived_from: Lamp
    properties:
      watts: { type: string } # error: does not derive from integer
    requirements:
      - power: { count_range: [ 0, 2 ] } # error: cannot widen
  Candle:
    derived_from: Lamp
    requirements:
      - power: Tap # error: does not derive from Plug
