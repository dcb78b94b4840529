version: "2"
run:
  build-tags: [tools, soak]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    # The import rules of docs/architecture.md.
    depguard:
      rules:
        neo4j:
          files: ["!**/internal/store/**", "!**/bench/**", "!$test"]
          deny: [{ pkg: github.com/neo4j, desc: only store knows the driver }]
        yaml:
          files: ["!**/internal/ingest/**", "!**/bench/**"]
          deny: [{ pkg: gopkg.in/yaml.v3, desc: only ingest reads YAML }]
        cli:
          files: ["!**/cmd/**", "!$test"]
          deny: [{ pkg: example.com/inventory/internal/cli$, desc: only main imports cli }]
        tosca:
          files: ["**/internal/tosca/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
        localdb:
          files: ["**/internal/localdb/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/localdb
        client:
          files: ["**/internal/client/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
        topology:
          files: ["**/internal/topology/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
        ingest:
          files: ["**/internal/ingest/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
        matcher:
          files: ["**/internal/matcher/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
            - example.com/inventory/internal/topology
        operation:
          files: ["**/internal/operation/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
            - example.com/inventory/internal/topology
            - example.com/inventory/internal/operation
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
            - example.com/inventory/internal/topology
            - example.com/inventory/internal/ingest
            - example.com/inventory/internal/matcher
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
            - example.com/inventory/internal/topology
            - example.com/inventory/internal/matcher
        orchestrate:
          files: ["**/internal/orchestrate/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: example.com/inventory, desc: it points the wrong way }]
          allow:
            - example.com/inventory/internal/tosca
            - example.com/inventory/internal/topology
            - example.com/inventory/internal/ingest
            - example.com/inventory/internal/matcher
            - example.com/inventory/internal/plan
            - example.com/inventory/internal/store
            - example.com/inventory/internal/operation
            - example.com/inventory/internal/orchestrate
formatters:
  enable: [gofmt]
