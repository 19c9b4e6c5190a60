import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { needProgram } from "../../test/support/outside.js";
import { probeRuntime } from "./probe.js";
import { builtIn } from "./registry.js";

function project(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), "probe-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text, { mode: 0o755 });
  }
  const probe = (id: string, PATH = join(folder, "bin"), cwd = folder) =>
    probeRuntime(builtIn.find((adapter) => adapter.id === id)?.probes ?? [], {
      cwd,
      env: { ...process.env, PATH, PYTHONPATH: join(folder, "site") },
    });
  return { folder, probe };
}

test.for([
  ["echo '2.1.358 (Claude Code)'", "found", "2.1.358"],
  ["echo 'warning: /opt/node/20.1.2/x is old'; echo 'claude v3.0.0-beta.2' >&2", "found", "3.0.0-beta.2"],
  ["echo hello", "unversioned", null],
  ["echo 'needs Node 24.0'; exit 1", "unversioned", null],
])("a program that runs %j is %s", async ([script, status, version]) => {
  const { probe } = project({ "bin/claude": `#!/bin/sh\n${script}\n` });
  expect(await probe("claude-cli")).toEqual({ status, type: "command", runtime: "claude", version });
  expect((await probe("gemini-cli")).status).toBe("missing");
});

test("Python alone is no framework, and a probe runs none of the project's code", async (context) => {
  const PATH = `${dirname(needProgram(context, "python3"))}:/usr/bin:/bin`;
  const { folder, probe } = project({
    "site/crewai-1.4.2.dist-info/METADATA": "Name: crewai\nVersion: 1.4.2\n",
    "email.py": "open('ran', 'w')",
  });
  expect(await probe("crewai-cli", PATH)).toMatchObject({ status: "found", version: "1.4.2" });
  expect((await probe("autogen-cli", PATH)).status).toBe("missing");
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("a Node package is found from a subfolder, and a NuGet package in the project file", async () => {
  const { folder, probe } = project({
    "node_modules/@openai/agents/package.json": '\ufeff{ "version": "0.14.3" }',
    "src/app.csproj": `<!-- <PackageReference Include="Microsoft.SemanticKernel" Version="0.1" /> -->\r
      <PackageReference Version="1.54.0" Include="Microsoft.SemanticKernel" />`,
  });
  expect((await probe("openai-agents-sdk", "", join(folder, "src"))).version).toBe("0.14.3");
  expect((await probe("semantic-kernel", "", join(folder, "src"))).version).toBe("1.54.0");
});
