import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { examplesInManual, Reader } from "../support/examples.js";

const reader = new Reader();
beforeAll(() => reader.start());
afterAll(() => reader.stop());

for (const { page, line, marks, code } of examplesInManual()) {
  const environment = marks.find((mark) => mark.startsWith("conda="))?.slice("conda=".length);
  if (!environment) continue;
  test(`the example at ${page}:${line} works`, async () => {
    const bin = join(process.env.CONDA_ENVS ?? "", environment, "bin");
    const result = await reader.run(page, ["python", "-B", "-c", reader.localized(code)], "", [bin]);
    expect(result.code, result.stderr).toBe(0);
  });
}
