// The details of a tool call. A command's files and hosts come from the gate's reviewer, so the two always agree.
import { statSync } from "node:fs";
import { homedir } from "node:os";
import { posix } from "node:path";
import { type Access, type Commit, type Details, pathFrom } from "../../../ledger/details/format.js";
import { isObject } from "../../../proto/fields.js";
import type { ToolUse } from "../hooks/provider.js";
import { hostOf } from "../shell/effects.js";
import { reviewShell } from "../shell/review.js";
import { isKnown, otherProgram, type Step } from "../shell/step.js";
import { pathIn } from "../shell/world.js";
import type { Place } from "./repository.js";
import { commandSummary, toolSummary } from "./summary.js";

export type Described = Pick<ToolUse, "name" | "input"> & Partial<ToolUse>;

interface Touch {
  readonly mode: Access;
  readonly path: string;
}

const home = homedir();

export function describeCall(use: Described, place: Place): Details {
  const { shell, reads = [], writes = [], urls = [], subagentId } = use;
  const cwd = place.cwd && posix.resolve(place.cwd, use.folder ?? "");
  // With no folder known, a relative path cannot be made absolute, and is left out.
  const world = { cwd: cwd ?? "\0", variables: { HOME: home } };
  const review = shell === undefined ? undefined : reviewShell(shell, { cwd: world.cwd, home });
  const steps = review && "steps" in review ? review.steps : [];
  const touches = [
    ...reads.map((path): Touch => ({ mode: "read", path: pathIn(world, path) })),
    ...writes.map((path): Touch => ({ mode: "write", path: pathIn(world, path) })),
    ...steps.flatMap((step) => touchesOf(step, cwd)),
  ].flatMap(({ mode, path }) => (isAbsolute(path) ? { mode, path: posix.resolve(path) } : []));
  const files = [...new Map(touches.map(({ mode, path }) => [mode + path, { path, access: mode }])).values()];
  const hosts = [...new Set([...urls.map(hostOf), ...steps.flatMap((step) => step.hosts)])].filter(
    (host) => host && isKnown(host),
  );
  const named = [...files.map(({ path }) => pathFrom(cwd, path)), ...hosts];
  return {
    ...place,
    cwd,
    summary: shell === undefined ? toolSummary(use, named) : commandSummary(shell, steps),
    command: shell,
    subagentId,
    files: files.map((file) => ({ ...file, source: "named" })),
    hosts: hosts.map((host) => ({ host, source: "named" })),
  };
}

export function makesCommits({ commands }: Pick<ToolUse, "commands">): boolean {
  return commands.some((name) => /^git (commit|cherry-pick|revert)$/.test(name));
}

/** The commits that git announced in a command's output, as in "[main 93c226f] Fix the sum". */
export function commitsIn(output: unknown): Commit[] {
  const texts = [output].flat().flatMap((one) => (isObject(one) ? Object.values(one) : one));
  const announced = /(?:^|^Output: )\[[^\]\n]{1,300} ([0-9a-f]{7,64})\] (.*)$/gm;
  const found = texts.flatMap((text) => (typeof text === "string" ? [...text.matchAll(announced)] : []));
  return [...new Map(found.map(([, id = "", subject]) => [id, { id, subject }])).values()];
}

/**
 * The files that a step probably touches. The gate treats every word as a possible path, which is too noisy for a
 * reader.
 */
function touchesOf({ name, accesses }: Step, cwd: string | undefined): Touch[] {
  const written = new Set(accesses.flatMap(({ mode, path }) => (mode === "write" ? posix.normalize(path) : [])));
  const parents = new Set([...written].map((path) => posix.dirname(path)));
  return accesses.filter(({ mode, path: given }) => {
    const path = posix.normalize(given).replace(/(.)\/$/, "$1");
    if (mode === "delete") return true;
    if (path === cwd) return false;
    if (mode === "read") return name !== otherProgram || /[./]/.test(pathFrom(cwd, path));
    if (!/^(cp|mv|ln|install|rsync|scp|git mv)$/.test(name)) return true;
    // The reviewer lists both a copy's destination, and the place inside it in case it is a folder.
    const parent = posix.dirname(path);
    const intoFolder = (folder: string): boolean => written.has(`${folder}/`) || folder === cwd || isFolder(folder);
    if (written.has(parent) || written.has(`${parent}/`)) return intoFolder(parent);
    return !(parents.has(path) && intoFolder(path));
  });
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The reviewer marks what it cannot know with the first three control characters. */
function isAbsolute(path: string): boolean {
  return path.startsWith("/") && !["\0", "\u0001", "\u0002"].some((mark) => path.includes(mark));
}
