# Types every graphql(`…`) in src from the server's schema, so that a query that no longer fits fails to compile.
schema: ../graph/*.graphqls
documents: ["src/**/*.{ts,tsx}", "!src/api/generated/**"]
generates:
  src/api/generated/:
    preset: client
    presetConfig: { fragmentMasking: false }
    config:
      documentMode: string
      enumsAsTypes: true
      skipTypename: true
      useTypeImports: true
      scalars: { JSON: unknown, Time: string }
