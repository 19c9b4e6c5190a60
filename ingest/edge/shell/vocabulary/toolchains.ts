import { wipingTask } from "./databases.js";
import { each, looks, type Program, type Programs } from "./program.js";

const node = "npm pnpm yarn bun";
const interpreter = (
  options: NonNullable<Program["options"]>,
  ...variants: NonNullable<Program["variants"]>
): Program => ({
  class: "unclassified",
  operands: "script",
  interprets: "code",
  options,
  variants: [...variants, { flags: "-v -V -h --version --help --test --run", prompts: "never" }],
});
const staysOpen = { flags: "-i --interactive", prompts: "always" } as const;
const inPlace = { flags: "-i", class: "write_low", operands: "write" } as const;
const withdraws: Program = {
  class: "write_high",
  dryRunFlags: "--dry-run",
  instead: "Others depend on a published package, so leave that to its owner.",
};

export const toolchainPrograms: Programs = {
  "npm, pnpm, yarn, bun": {
    class: "unclassified",
    options: { "--prefix -C --dir --cwd": "folder", "-w --workspace --filter --registry": "text", "-e --eval": "code" },
    variants: [wipingTask],
  },
  [each(node, "test, start, build, init, uninstall, remove, rm, link, dedupe")]: { class: "write_low" },
  [`${each(node, "run")}, npm run-script, make, just, task, mvn, gradle, gradlew`]: {
    class: "write_low",
    escapes: /^\t[@-]*(.+)/gm,
    variants: [
      { flags: "--just-print" },
      wipingTask,
      { matching: /flyway:?clean|liquibase:?dropAll/i, class: "write_high" },
    ],
  },
  [each(node, "ls, list, why")]: { class: "read_only" },
  [each(node, "install, i, ci, add, update, audit, view, info, global, outdated")]: { class: "network_external" },
  [each(node, "login, adduser, token, owner, access")]: {
    class: "identity",
    variants: [{ verb: /^(ls|list)$/, class: "network_external" }],
  },
  [each("npm pnpm yarn bun cargo poetry uv", "publish")]: {
    class: "deploy",
    variants: [{ flags: "--dry-run", class: "write_low" }],
  },
  "npm unpublish, pnpm unpublish, cargo yank, gem yank, dotnet nuget delete": withdraws,
  "yarn npm publish, npm deprecate, twine upload, gem push, mvn deploy, dotnet nuget push, gradle publish, gradlew publish":
    { class: "deploy", dryRunFlags: "--dry-run" },
  "semantic-release, release-it, np, goreleaser release, gh-pages": {
    class: "deploy",
    dryRunFlags: "--dry-run --snapshot --preview",
  },
  "deno run": { class: "unclassified", operands: "script", interprets: "code" },
  "pip, uv, poetry, cargo, go, gem, bundle, twine, deno": { class: "unclassified" },
  "pip install, uv add, uv sync, uv pip, poetry install, poetry add, cargo install, cargo add, go get, go install, go mod, gem install, bundle install":
    { class: "network_external" },
  "pip list, pip show, pip freeze": { class: "read_only" },
  [each("cargo go", "build, test, run, check, clippy, fmt, vet, clean")]: { class: "write_low" },
  "cmake, ninja, dotnet, tsc, vite, vitest, jest, pytest, coverage, mypy": { class: "write_low" },
  "eslint, prettier, biome, ruff, black": {
    class: "write_low",
    variants: [{ flags: "-w --write --fix", operands: "write" }],
  },
  "gcc, g++, cc, clang, rustc, javac": { class: "write_low", options: { "-o": "write" } },
  virtualenv: { class: "write_low", operands: "write", makes: true, options: { "-p --python": "text" } },

  "node, tsx, ts-node": interpreter(
    { "-e --eval -p --print": "code", "-r --require --import": "read", "--env-file --run": "text" },
    staysOpen,
  ),
  "python, pypy, ipython": interpreter(
    { "-c -m": "code", "-W -X": "text" },
    staysOpen,
    { matching: /^-m venv /, operands: "write", makes: true },
    { matching: /^-m (pdb|code|asyncio)( |$)/, prompts: "always" },
  ),
  "perl, ruby": interpreter({ "-e -E": "code", "-M -I -r": "text" }, inPlace),
  php: interpreter({ "-r": "code", "-S -d": "text" }, { flags: "-S -m -i --ini", prompts: "never" }),
  "lua, luajit, rscript, julia, osascript, irb, tclsh, expect": interpreter({ "-e -c": "code" }),
  "deno eval": { class: "unclassified", operands: "code", interprets: "code" },
  "deno repl, bun repl": { class: "unclassified", prompts: "always" },
  "bash, sh, zsh, dash, ksh, ash, mksh, yash, rbash, fish, csh, tcsh, nu, xonsh, elvish": {
    class: "unclassified",
    operands: "script",
    interprets: "shell",
    options: { "-o -O +o +O --rcfile --init-file": "text", "--command --commands": "shell" },
    variants: [{ flags: "--version --help", prompts: "never" }],
  },
  "pwsh, powershell": {
    class: "unclassified",
    operands: "script",
    interprets: "shell",
    options: { "-ExecutionPolicy -WorkingDirectory": "text" },
    variants: [
      { flags: "-Command -command", joins: true },
      { matching: /(^| )-(e|ec|enc\w*) /i, class: "security", operands: "text", instead: "Spell the code out." },
      { flags: "-c -C", joins: true },
    ],
  },
  "invoke-expression, iex": { class: "unclassified", operands: "command", joins: true, interprets: "shell" },
  cmd: { class: "unclassified", first: { role: "text" }, operands: "command", joins: true },
  "source, .": { class: "unclassified", operands: "script", interprets: "shell" },

  "claude, gemini, codex": {
    class: "unclassified",
    operands: "text",
    variants: [
      {
        flags:
          "--bare --safe-mode --settings --setting-sources --dangerously-skip-permissions --yolo --dangerously-bypass-approvals-and-sandbox",
        class: "security",
      },
    ],
  },
  ledger: {
    class: "security",
    operands: "text",
    administers: true,
    options: { "--home": "text" },
    variants: [{ matching: /^(--help|-h|--version|-V)?$/, class: "read_only", administers: false }],
  },
  [each(
    "ledger",
    "verify, sql, actions, status, tail, doctor, fleet, flush, sessions, show, search, policy test, policy replay, alerts, alerts list, alerts rules",
  )]: looks,
  "ledger alerts ack": { class: "security", operands: "text", administers: true },
  "ledger policy show, ledger policy explain, ledger approvals list, ledger hooks status, ledger hooks health, ledger hooks lifecycle":
    looks,
};

/** Other names of a program, after any version number is dropped from the end. */
export const aliases: Readonly<Record<string, string>> = {
  "evidence-ledger": "ledger",
  nodejs: "node",
  fdfind: "fd",
  tofu: "terraform",
  podman: "docker",
  nerdctl: "docker",
  "podman-compose": "docker-compose",
  terragrunt: "terraform",
  oc: "kubectl",
  flyctl: "fly",
  sls: "serverless",
  "aws-cdk": "cdk",
  "firebase-tools": "firebase",
  "netlify-cli": "netlify",
  "dotenv-cli": "dotenv",
  "trash-cli": "trash",
  "cmd.exe": "cmd",
  "powershell.exe": "pwsh",
  "pwsh.exe": "pwsh",
  mvnw: "mvn",
  gtimeout: "timeout",
  gsed: "sed",
  grm: "rm",
  gfind: "find",
  gxargs: "xargs",
  "apt-get": "apt",
};
