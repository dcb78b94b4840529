import { defineConfig } from "vitest/config";

export default defineConfig({
  // Relative paths let a proxy serve the console under a prefix.
  base: "./",
  build: {
    target: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: { polyfill: false },
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    // Libraries mark files for React on the server, which there is none of here.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    license: { fileName: "assets/licenses.txt" },
  },
  server: { proxy: { "/graphql": { target: process.env.INVENTORY_URL ?? "http://127.0.0.1:7480", ws: true } } },
  test: { testTimeout: 60_000, hookTimeout: 300_000, expect: { poll: { timeout: 20_000 } } },
});
