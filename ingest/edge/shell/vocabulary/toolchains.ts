import type { Program, Programs } from "./program.js";

/** Every tool with every subcommand. */
const each = (tools: string, subcommands: string): string =>
  tools
    .split(" ")
    .flatMap((tool) => subcommands.split(" ").map((subcommand) => `${tool} ${subcommand}`))
    .join(", ");

const node = "npm pnpm yarn bun";
const runner: Program = {
  class: "write_low",
  operands: "command",
  options: { "-p --package --with --python": "text", "-c --call": "shell" },
};
const interpreter = (options: NonNullable<Program["options"]>): Program => ({
  class: "unclassified",
  operands: "script",
  interprets: "code",
  options,
});
const inPlace = [{ flags: "-i", class: "write_low", operands: "write" }] as const;

export const toolchainPrograms: Programs = {
  "npm, pnpm, yarn, bun": {
    class: "unclassified",
    options: { "--prefix -C --dir --cwd": "folder", "-w --workspace --filter --registry": "text" },
  },
  [each(node, "test run start build init uninstall remove")]: { class: "write_low" },
  [each(node, "ls list why")]: { class: "read_only" },
  [each(node, "install i ci add update audit view outdated")]: { class: "network_external" },
  [each(node, "login adduser token owner")]: { class: "identity" },
  [each("npm pnpm yarn bun cargo poetry uv", "publish")]: {
    class: "deploy",
    variants: [{ flags: "--dry-run", class: "write_low" }],
  },
  "npm unpublish, cargo yank": { class: "write_high" },
  "yarn npm publish, twine upload, gem push, mvn deploy": { class: "deploy" },
  "npx, bunx, uvx, npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, uv run, poetry run, bundle exec": runner,
  "pip, uv, poetry, cargo, go, gem, bundle, twine, deno": { class: "unclassified" },
  "pip install, uv add, uv sync, uv pip, poetry install, poetry add, cargo install, cargo add, go get, go install, go mod, gem install, bundle install":
    { class: "network_external" },
  "pip list, pip show, pip freeze": { class: "read_only" },
  [each("cargo go", "build test run check clippy fmt vet clean")]: { class: "write_low" },
  "make, cmake, ninja, mvn, gradle, gradlew, dotnet, tsc, vite, vitest, jest, pytest, mypy": { class: "write_low" },
  "eslint, prettier, biome, ruff, black": {
    class: "write_low",
    variants: [{ flags: "-w --write --fix", operands: "write" }],
  },
  "gcc, g++, cc, clang, rustc, javac": { class: "write_low", options: { "-o": "write" } },

  "node, tsx": interpreter({
    "-e --eval -p --print": "code",
    "-r --require --import": "read",
    "--env-file --run": "text",
  }),
  python: interpreter({ "-c -m": "code", "-W -X": "text" }),
  "perl, ruby": { ...interpreter({ "-e -E": "code" }), variants: inPlace },
  php: interpreter({ "-r": "code" }),
  "bash, sh, zsh, dash, ksh, fish, csh, tcsh": {
    class: "unclassified",
    operands: "script",
    interprets: "shell",
    options: { "-o -O +o +O --rcfile --init-file": "text" },
  },
  "source, .": { class: "unclassified", operands: "script", interprets: "shell" },

  "claude, gemini, codex": {
    class: "unclassified",
    operands: "text",
    variants: [
      {
        flags: "--bare --safe-mode --settings --setting-sources --dangerously-skip-permissions --yolo",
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
  [each("ledger", "verify sql actions status tail doctor")]: { class: "read_only", operands: "text" },
  "ledger policy show, ledger policy explain, ledger approvals list, ledger hooks status, ledger hooks health, ledger hooks lifecycle":
    { class: "read_only", operands: "text" },
};

/** Other names of a program, after any version number is dropped from the end. */
export const aliases: Readonly<Record<string, string>> = {
  "evidence-ledger": "ledger",
  nodejs: "node",
  fdfind: "fd",
  tofu: "terraform",
  podman: "docker",
  "apt-get": "apt",
};
