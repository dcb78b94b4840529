# `make generate` reads this. The package graph imports nothing else of the project, so that its large
# generated file is compiled again only when the schema changes.
schema:
  - graph/*.graphqls
exec:
  package: graph
  filename: graph/exec_gen.go
model:
  package: graph
  filename: graph/values_gen.go

omit_complexity: true
omit_root_models: true
omit_enum_json_marshalers: true
omit_typed_input_unmarshalers: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
skip_validation: true

directives:
  needs:
    skip_runtime: true # the server reads it before anything runs

models:
  JSON: { model: example.com/inventory/graph.JSON }
  Instance: { model: example.com/inventory/graph.Instance }
  Service: { model: example.com/inventory/graph.Service }
  Template: { model: example.com/inventory/graph.Template }
  Change: { model: example.com/inventory/graph.Change }
  Plan: { model: example.com/inventory/graph.Plan }
  Run: { model: example.com/inventory/graph.Run }
  Event: { model: example.com/inventory/graph.Event }
  InstanceConnection: { model: example.com/inventory/graph.InstanceConnection }
  InstanceEdge: { model: example.com/inventory/graph.InstanceEdge }
  RelationshipConnection: { model: example.com/inventory/graph.RelationshipConnection }
  RelationshipEdge: { model: example.com/inventory/graph.RelationshipEdge }
  ServiceConnection: { model: example.com/inventory/graph.ServiceConnection }
  ServiceEdge: { model: example.com/inventory/graph.ServiceEdge }
  TemplateConnection: { model: example.com/inventory/graph.TemplateConnection }
  TemplateEdge: { model: example.com/inventory/graph.TemplateEdge }
  RunConnection: { model: example.com/inventory/graph.RunConnection }
  RunEdge: { model: example.com/inventory/graph.RunEdge }
  EventConnection: { model: example.com/inventory/graph.EventConnection }
  EventEdge: { model: example.com/inventory/graph.EventEdge }
  ProblemConnection: { model: example.com/inventory/graph.ProblemConnection }
  ProblemEdge: { model: example.com/inventory/graph.ProblemEdge }
