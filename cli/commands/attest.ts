import { type Command, InvalidArgumentError, Option } from "commander";
import { openEvidence } from "../../ledger/evidence.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import { scoreRun } from "../../ledger/state/assurance.js";
import { type Attested, attestationEvent } from "../../ledger/state/attestations.js";
import { parseAgent } from "../../proto/ids.js";
import { parseDurationMillis, parseMomentMicros } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { counted, plain } from "../output/terminal.js";
import { logRecord } from "../services/control.js";

interface Options {
  agent: string;
  ttl: string;
}

export function register(program: Command): void {
  const attest = program.command("attest").description("give an agent a level or a score that a policy can require");
  attest
    .command("maturity")
    .description("sign your own rating of an agent, from 0 to 5")
    .requiredOption("--agent <agent>", "the agent", parseAgent)
    .requiredOption("--level <level>", "from 0 to 5", parseLevel)
    .option("--ttl <duration>", "how long it holds", "90d")
    .action(
      handler((invocation: Invocation<Options & { level: number }>) =>
        sign(invocation, { quality: "maturity", value: invocation.options.level }),
      ),
    );
  attest
    .command("assurance")
    .description("sign an agent's score in an evaluation")
    .requiredOption("--agent <agent>", "the agent", parseAgent)
    .option("--run <id>", "the run (default: the one imported last)")
    .option("--since <time>", "refuse a run from before this", "30d")
    .addOption(new Option("--score <score>", "from 0 to 1, instead of a run").argParser(parseScore).conflicts("run"))
    .option("--ttl <duration>", "how long it holds", "30d")
    .action(handler(assurance));
}

function assurance(invocation: Invocation<Options & { run?: string; since: string; score?: number }>): Promise<void> {
  const { agent, run: runId, since, score } = invocation.options;
  const choice = { agent, runId, sinceMicros: parseMomentMicros(since, Date.now()) };
  return sign(invocation, {
    quality: "assurance",
    ...(score === undefined ? scoreRun(openEvidence(invocation.home), choice) : { value: score }),
  });
}

async function sign(
  { home, options, print }: Invocation<Options>,
  claim: Omit<Attested, "agent" | "expiresAt">,
): Promise<void> {
  const attested = { ...claim, agent: options.agent, expiresAt: Date.now() + parseDurationMillis(options.ttl) };
  const index = await logRecord(home, attestationEvent(attested, ensureKeyring(home).auditor));
  const { agent, quality, value, run } = attested;
  const expiresAt = new Date(attested.expiresAt).toISOString();
  const source = run ? `, from ${counted(run.samples, "sample")} of the run ${run.id},` : "";
  print({ ...attested, expiresAt, index }, () => [
    plain(`${agent} has ${quality} ${Number(value.toFixed(4))}${source} until ${expiresAt}.`),
  ]);
}

function parseLevel(text: string): number {
  if (/^L?[0-5]$/i.test(text)) return Number(text.slice(-1));
  throw new InvalidArgumentError("Give a whole number from 0 to 5.");
}

function parseScore(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to 1, such as 0.9.");
}
