import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { createHome, type Home } from "../../infra/home.js";
import { type Lock, tryLock } from "../../infra/lock.js";
import { waitFor } from "../../infra/wait.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { native } from "../../ledger/keys/native.js";
import { parseChain } from "../../ledger/proofs/key-chain.js";
import { parseWitnessKey } from "../../ledger/witness/cosignature.js";
import {
  maxWitnesses,
  parseWitnessUrl,
  witnessAdded,
  witnessFold,
  witnessRemoved,
} from "../../ledger/witness/records.js";
import { readWitnessStates, type WitnessState } from "../../ledger/witness/state.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { handler, type Invocation, repeated, usage, wholeNumber } from "../invocation.js";
import { keyText, namedWitness } from "../key-arguments.js";
import { aligned } from "../output/rows.js";
import { plain, say } from "../output/terminal.js";
import { witnessStatus } from "../output/witnesses.js";
import { ensureUp, logRecord } from "../services/control.js";

interface ServeOptions {
  log: string[];
  name?: string;
  host: string;
  port: number;
}

export function register(program: Command): void {
  const witness = program
    .command("witness")
    .description("have other machines sign the log too, so that a rewrite shows");
  witness
    .command("add")
    .description("ask a witness to sign this log from now on")
    .argument("<url>", "where it listens")
    .requiredOption("--key <vkey>", "the witness's key, or a file that holds it")
    .action(handler(add));
  witness.command("list").description("show each witness, and what it last signed").action(handler(list));
  witness
    .command("remove")
    .description("stop asking a witness")
    .argument("<witness>", "its name or its key")
    .action(handler(remove));
  witness
    .command("serve")
    .description("be a witness for logs on other machines")
    .requiredOption("--log <vkey>", "the key of a log to follow, or a file of keys; may be repeated", repeated)
    .option("--name <name>", "the witness's name, which is fixed on first use (default: a random one)")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <port>", "0 picks a free one", wholeNumber, 3214)
    .action(handler(serve));
}

async function add({ home, options, args: [address = ""], print }: Invocation<{ key: string }>): Promise<void> {
  const witness = { url: parseWitnessUrl(address), verifier: parseWitnessKey(native, await keyText(options.key)) };
  const { name, text: key } = witness.verifier;
  await ensureUp(home);
  const others = [...readRecords(openEvidence(home), witnessFold).values()].filter((one) => one.verifier.text !== key);
  if (others.some(({ verifier }) => verifier.name === name))
    throw usage(`another key has the name ${name}. Run "ledger witness remove ${name}" first.`);
  if (others.length >= maxWitnesses) throw usage(`a log has at most ${maxWitnesses} witnesses. Remove one first.`);

  const index = await logRecord(home, witnessAdded(witness));
  const current = (): WitnessState | undefined =>
    readWitnessStates(home).find((state) => state.key === key && state.url === witness.url);
  await waitFor(() => Boolean(current()?.error) || (current()?.size ?? 0) > index, 3000);
  const state = current();
  if (state?.error) say("The ledger will keep trying it.");
  print({ name, key, url: witness.url, ...state, index }, () => [
    `Added the witness ${plain(name)}${state ? `, which ${witnessStatus(state)}` : ""}`,
  ]);
}

function list({ home, print }: Invocation<unknown>): void {
  const witnesses = readWitnessStates(home);
  print({ witnesses }, () =>
    witnesses.length === 0
      ? ['This log has no witness. Run "ledger witness serve" on another machine, then "ledger witness add" here.']
      : witnesses.flatMap((state) => [
          plain(state.name),
          ...aligned([
            ["  url", plain(state.url)],
            ["  key", plain(state.key)],
            ["  state", witnessStatus(state)],
          ]),
        ]),
  );
}

async function remove({ home, args: [named = ""], print }: Invocation<unknown>): Promise<void> {
  const verifier = namedWitness(home, named);
  const index = await logRecord(home, witnessRemoved(verifier));
  await waitFor(() => readWitnessStates(home).every(({ key }) => key !== verifier.text), 3000);
  print({ name: verifier.name, key: verifier.text, index }, () => [`Removed the witness ${plain(verifier.name)}.`]);
}

async function serve({ home, options, print }: Invocation<ServeOptions>): Promise<void> {
  const { host, port, name } = options;
  if (port > 65535) throw usage("--port is not a port. Give a number from 0 to 65535.");
  if (name !== undefined && !/^[\x21-\x2a\x2c-\x7e]{1,128}$/.test(name))
    throw usage(
      'a witness\'s name is up to 128 ASCII characters, with no space or "+". Try one like witness.example/w1.',
    );
  const logs = (await Promise.all(options.log.map(keyText))).flatMap((text) => [...parseChain(native, text)]);
  const [{ createHttpServer }, { ensureWitnessKey, witnessRoutes }] = await Promise.all([
    import("../../infra/http.js"),
    import("../../ledger/witness/server.js"),
  ]);
  const lock = await lockForWitnessing(home);
  const folder = join(home.root, "witness");
  const signer = ensureWitnessKey(folder, name ?? `witness-${randomBytes(4).toString("hex")}`);
  const { text: key, name: ownName } = signer.verifier;
  if (name !== undefined && name !== ownName)
    throw usage(`the witness in ${home.root} is named ${ownName}. Leave out --name, or use another --home.`);

  const server = createHttpServer();
  server.register(witnessRoutes, { folder, signer, logs });
  const stopAsked = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  const url = await server.listen({ host, port }).catch((error: unknown) => {
    if (!hasCode(error, "EADDRINUSE", "EADDRNOTAVAIL", "EACCES", "ENOTFOUND")) throw error;
    throw new LedgerError("port_busy", `cannot listen on ${host}, port ${port}. Choose another with --host or --port.`);
  });
  const reachable = host === "0.0.0.0" || host === "::" ? `http://${hostname()}:${new URL(url).port || 80}` : url;
  print({ name: ownName, key, url }, () => [
    `The witness ${ownName} listens on ${url}. On the ledger's machine, run:`,
    `  ledger witness add ${reachable} --key ${key}`,
  ]);
  await stopAsked;
  await server.close();
  lock.release();
}

/** Two processes on one state could cosign two histories. */
async function lockForWitnessing(home: Home): Promise<Lock> {
  createHome(home);
  const lock = await tryLock(home.run, "witness");
  if (lock) return lock;
  throw new LedgerError("already_running", `a witness already runs in ${home.root}. Stop it, or use another --home.`);
}
