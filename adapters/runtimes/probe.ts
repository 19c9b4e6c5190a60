// Looks for the runtime itself. Finding Python does not show that CrewAI is installed.
import { execFile } from "node:child_process";
import { dirname, join } from "node:path";
import { findProgram } from "../../infra/broker/program.js";
import { listIfPresent, readIfPresent } from "../../infra/files.js";
import { version } from "../../infra/version.js";
import type { CapabilityReceipt } from "../../ledger/capabilities/receipt.js";
import type { Probe } from "./declaration.js";
import { withPythonSdk } from "./python-path.js";

/** It holds no path, and nothing that a program printed but its version. */
type ProbeResult = CapabilityReceipt["probe"];

/** Where the agent would run. */
export interface Place {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export async function probeRuntime(probes: readonly Probe[], place: Place): Promise<ProbeResult> {
  let result: ProbeResult = { status: "missing", type: null, runtime: null, version: null };
  for (const probe of probes) {
    const { runtime, said } = await ask(probe, place);
    if (said === undefined) continue;
    const number = /(?<![\d./])\d{1,9}(?:\.\d{1,9}){1,3}(?:[-+.]?[A-Za-z][\w.]{0,20})?/.exec(said)?.[0] ?? null;
    if (number)
      return { status: probe.type === "host" ? "host_only" : "found", type: probe.type, runtime, version: number };
    result = { status: "unversioned", type: probe.type, runtime, version: null };
  }
  return result;
}

/** `said` is text that should hold the version, or nothing if the runtime is absent. */
async function ask(probe: Probe, place: Place): Promise<{ runtime: string; said: string | undefined }> {
  switch (probe.type) {
    case "host":
      return { runtime: "node", said: process.versions.node };
    case "command": {
      const program = findProgram(probe.program, place.env);
      const runtime = probe.program.replace(/.*\//, "");
      return { runtime, said: program && ((await outputOf(program, probe.args, place)) ?? "") };
    }
    case "python": {
      const script = "from importlib.metadata import version; print(version(sys.argv[1]))";
      return { runtime: probe.package, said: await askPython(script, [probe.package], place) };
    }
    case "python_sdk": {
      // It ships in this package, and so has its version.
      const script = "import evidence_ledger; print(sys.argv[1])";
      return {
        runtime: "evidence_ledger",
        said: await askPython(script, [version], { ...place, env: withPythonSdk(place.env) }),
      };
    }
    case "node":
      return { runtime: probe.package, said: nodePackageVersion(probe.package, place.cwd) };
    case "nuget":
      return { runtime: probe.package, said: nugetVersion(probe.package, place.cwd) };
  }
}

async function askPython(script: string, args: readonly string[], place: Place): Promise<string | undefined> {
  // Without the working folder on its path, a probe runs none of the project's code.
  const safely = `import sys; sys.path = [folder for folder in sys.path if folder]; ${script}`;
  const python = findProgram("python3", place.env) ?? findProgram("python", place.env);
  return python && outputOf(python, ["-B", "-c", safely, ...args], place);
}

/** What a program prints, if it succeeds in time. */
function outputOf(program: string, args: readonly string[], { cwd, env }: Place): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { cwd, env, timeout: 30_000, killSignal: "SIGKILL" } as const;
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve(error ? undefined : `${stdout}\n${stderr}`),
    ).stdin?.end();
  });
}

function nodePackageVersion(name: string, folder: string): string | undefined {
  const manifest = readIfPresent(join(folder, "node_modules", name, "package.json"))?.toString();
  if (manifest === undefined) return dirname(folder) === folder ? undefined : nodePackageVersion(name, dirname(folder));
  try {
    return String(JSON.parse(manifest.trim()).version);
  } catch {
    return "";
  }
}

function nugetVersion(name: string, folder: string): string | undefined {
  const reference = listIfPresent(folder)
    .filter((file) => /\.[cf]sproj$/.test(file))
    .map((file) => `${readIfPresent(join(folder, file))}`.replace(/<!--.*?-->/gs, ""))
    .flatMap((project) => project.match(/<PackageReference\b[^>]*>/g) ?? [])
    .find((element) => element.includes(`"${name}"`));
  return reference && (/\bVersion="([^"]*)"/.exec(reference)?.[1] ?? "");
}
