import { defineConfig } from "vitest/config";
import { patientPolls, runSettings } from "../support/settings.js";

export default defineConfig({
  test: {
    include: ["test/clients/*.test.ts"],
    testTimeout: 150_000,
    hookTimeout: 150_000,
    expect: patientPolls,
    ...runSettings,
    // Extra certificates more than double the time that Node takes to start, and these tests have no network.
    env: { NODE_EXTRA_CA_CERTS: "" },
  },
});
