import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["**/*.test.ts"],
    exclude: ["node_modules", "dist", ".tools", "test/clients", "test/conda"],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // The default of one second would turn a busy machine into a failure.
    expect: { poll: { timeout: 30_000 } },
    maxWorkers: 3,
    // Extra certificates more than double the time that Node takes to start, and only npm needs them here.
    env: { NODE_EXTRA_CA_CERTS: "", REGISTRY_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS ?? "" },
  },
});
