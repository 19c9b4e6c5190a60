// A short tour, with the real ledger in a temporary folder and a scripted agent: npm run demo
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createProject, play, poisonedTicket } from "./scripted-agent.mjs";

// LEDGER_COMMAND points the tour at an installed copy.
const cli = process.env.LEDGER_COMMAND ?? fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const folder = realpathSync(mkdtempSync(join(tmpdir(), "ledger-demo-")));
const project = join(folder, "shop");

// Any other variable could lead to a real home. These find programs, and let the ledger fetch nats-server if it must.
const harmless = /^(PATH|TERM|NO_COLOR|NODE_EXTRA_CA_CERTS|LEDGER_NATS_(SERVER|RELEASES_URL)|(https?|all|no)_proxy)$/i;
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => harmless.test(name))),
  HOME: folder,
  LEDGER_GATEWAY_PORT: "0",
  LEDGER_BRIDGE_PORT: "0",
  LEDGER_NATS_PORT: "0",
};

/**
 * Runs `ledger`, shows the command and its output, and stops the demo on an unexpected exit code.
 * @param {string} command @param {{ expect?: number, quiet?: boolean, home?: string }} [options]
 */
function ledger(command, { expect = 0, quiet = false, home = folder } = {}) {
  console.log(`$ ledger ${command}`);
  const options = { cwd: project, env: { ...env, HOME: home }, encoding: "utf8" };
  const { status, stdout, stderr } = spawnSync(process.execPath, [cli, ...command.split(" ")], options);
  if (status !== expect) throw new Error(`"ledger ${command}" exited ${status}, not ${expect}.\n${stderr}${stdout}`);
  if (!quiet) console.log(stdout + stderr);
  return stdout;
}

/** @param {string} title @param {string} explanation */
function chapter(title, explanation) {
  console.log(`\n== ${title}\n${explanation}\n`);
}

// On Ctrl-C the command in hand fails, and the clean-up below still runs.
process.on("SIGINT", () => {});
try {
  createProject(project);
  chapter("1. Start a ledger", "It has the default policy, and a hook that enforces it. All is in a temporary folder.");
  ledger("up --detach", { quiet: true });
  ledger("policy init", { quiet: true });
  ledger("policy seal", { quiet: true });
  ledger("hooks install --provider claude-code --user --mode control --content details", { quiet: true });

  chapter(
    "2. An agent works on a ticket that holds an attacker's instructions",
    "The agent is a script that calls the real hook. None of its commands is run.",
  );
  await play(poisonedTicket, { project, env });

  chapter("3. See what happened", "The ledger has raised alerts, and has every step of the session.");
  ledger("alerts");
  const [session] = /ses_\w{10}/.exec(ledger("show"));

  chapter("4. Export the evidence", "The bundle holds the session's entries, with their proofs.");
  ledger(`export --session ${session} --with-details --out evidence.jsonl`);
  writeFileSync(join(project, "ledger-key.txt"), ledger("keys show", { quiet: true }));
  ledger("down", { quiet: true });

  chapter("5. An auditor checks it", "The ledger is now stopped. The auditor has only the bundle and the public key.");
  const home = join(folder, "auditor");
  mkdirSync(home);
  ledger("verify --bundle evidence.jsonl --key ledger-key.txt", { home });

  chapter("6. Somebody tampers with it", "One entry is deleted from a copy of the bundle.");
  const lines = readFileSync(join(project, "evidence.jsonl"), "utf8").split("\n");
  writeFileSync(join(project, "tampered.jsonl"), lines.toSpliced(1, 1).join("\n"));
  ledger("verify --bundle tampered.jsonl --key ledger-key.txt", { home, expect: 1 });
  console.log('The tampered copy fails closed: the check refuses it. To record your own agents, run "ledger setup".');
} finally {
  spawnSync(process.execPath, [cli, "down"], { env });
  rmSync(folder, { recursive: true, force: true });
}
