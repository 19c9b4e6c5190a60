import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/conda/*.test.ts"], testTimeout: 150_000, hookTimeout: 150_000, maxWorkers: 1 },
});
