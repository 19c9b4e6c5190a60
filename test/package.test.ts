import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { run } from "./support/ledger.js";
import { root } from "./support/outside.js";

const scratch = mkdtempSync(join(tmpdir(), "ledger-package-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }), 120_000);

async function succeed(program: string, args: string[], cwd: string, env = {}): Promise<string> {
  const { code, stdout, stderr } = await run(program, args, { cwd, env });
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited ${code}: ${stderr}${stdout}`);
  return stdout;
}

/** Installs the package into a new project, with no lockfile, and runs the demo's whole job with that copy. */
async function installAndRun(name: string, source: string): Promise<string> {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  await succeed("npm", ["install", "--prefer-offline", source], project, {
    NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS,
  });
  expect(existsSync(join(project, "node_modules/evidence-ledger/proto/evidence/v1/event.proto"))).toBe(true);
  expect(existsSync(join(project, "node_modules/evidence-ledger/dist/verifier.html"))).toBe(true);
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(await succeed(join(project, "node_modules/.bin/evidence-ledger"), ["--version"], project)).toBe(
    `${version}\n`,
  );
  return succeed(process.execPath, [join(root, "examples/demo.mjs")], project, {
    LEDGER_COMMAND: join(project, "node_modules/.bin/ledger"),
  });
}

test("the packed tarball runs the whole job outside the checkout", { timeout: 400_000 }, async () => {
  // Packing in place would build again, under the other tests' feet.
  const staged = join(scratch, "staged");
  mkdirSync(staged);
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  writeFileSync(join(staged, "package.json"), JSON.stringify(manifest));
  await succeed("cp", ["-R", "dist", "proto", "docs", "examples", "LICENSE", staged], root);
  const tarball = (await succeed("npm", ["pack", "--silent"], staged)).trim();
  expect(await installAndRun("from-tarball", join(staged, tarball))).toContain("The tampered copy fails closed");
});

// It installs every development dependency again, which takes minutes. "npm run test:install" asks for it.
if (process.env.TEST_GIT_INSTALL)
  test("an install from a git URL builds itself, and runs the whole job", { timeout: 400_000 }, async (context) => {
    if (!existsSync(join(root, ".git"))) context.skip("this copy is not a git checkout");
    expect(await installAndRun("from-git", `git+file://${root}`)).toContain("The tampered copy fails closed");
  });
