import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/clients/*.test.ts"],
    testTimeout: 150_000,
    hookTimeout: 150_000,
    // The default of one second would turn a busy machine into a failure.
    expect: { poll: { timeout: 30_000 } },
    maxWorkers: 3,
    // Extra certificates more than double the time that Node takes to start, and these tests have no network.
    env: { NODE_EXTRA_CA_CERTS: "" },
  },
});
