import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/clients/openclaw/*.test.ts"], testTimeout: 400_000, hookTimeout: 150_000 },
});
