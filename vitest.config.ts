import { defineConfig } from "vitest/config";
import { patientPolls, runSettings } from "./test/support/settings.js";

/** End-to-end tests that `npm test` leaves to `npm run test:slow`, so that it answers within five minutes. */
const slow = [
  ["package", "released-hooks", "faults/faults", "docs", "guides", "demo"],
  ["team-*", "linked", "roles", "approvals", "notify", "cluster", "existing-broker", "witness", "backup", "services"],
  ["watch", "watch-*", "offline-page", "stories"],
  ["sandbox-*", "wrap-*", "mcp-*", "capabilities", "overload", "gateway-bounds", "python", "sdk-process"],
  ["hooks-clients", "hooks-content", "policy-trial", "statements", "setup", "sql-bounds", "alerts", "details"],
].flatMap((names) => names.map((name) => `test/${name}.test.ts`));

const settings = {
  testTimeout: 90_000,
  hookTimeout: 90_000,
  expect: patientPolls,
  // Extra certificates more than double the time that Node takes to start, and only npm needs them here.
  env: { NODE_EXTRA_CA_CERTS: "", REGISTRY_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS ?? "" },
};
const elsewhere = ["node_modules", "dist", ".tools", "test/clients", "test/conda"];

export default defineConfig({
  test: {
    ...runSettings,
    projects: [
      { test: { ...settings, name: "quick", include: ["**/*.test.ts"], exclude: [...elsewhere, ...slow] } },
      { test: { ...settings, name: "slow", include: slow } },
    ],
  },
});
