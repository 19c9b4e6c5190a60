// A small witness, for a machine that the log's owner does not control. It keeps one checkpoint for each log.
import { hash, randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { FastifyPluginAsync } from "fastify";
import { createOnce, readIfPresent, replaceFileSync, syncFolderSync } from "../../infra/files.js";
import { newerFormat } from "../../infra/home.js";
import { bodyOf } from "../../infra/http.js";
import { report } from "../../infra/report.js";
import { LedgerError } from "../../proto/errors.js";
import { signerOf } from "../keys/keyring.js";
import { native } from "../keys/native.js";
import { type Checkpoint, peekCheckpoint } from "../proofs/checkpoint.js";
import type { ChainKey } from "../proofs/key-chain.js";
import { parseNote, type Signer } from "../proofs/note.js";
import { cosign, cosignatureAlgorithm, cosignatureIn } from "./cosignature.js";
import { parseRequest, ruleOn } from "./protocol.js";

export interface Witness {
  /** The caller holds the lock on it. */
  readonly folder: string;
  readonly signer: Signer;
  readonly logs: readonly ChainKey[];
}

const plainText = "text/plain; charset=utf-8";

/** The witness's key, which is made on first use. */
export function ensureWitnessKey(folder: string, name: string): Signer {
  const path = join(folder, "key");
  if (mkdirSync(folder, { recursive: true, mode: 0o700 })) syncFolderSync(join(folder, ".."));
  const fresh = randomBytes(32);
  const { text } = signerOf(name, fresh, cosignatureAlgorithm).verifier;
  createOnce(path, `evidence-ledger witness key 1\n${text}\n${fresh.toString("base64")}\n`);

  const [heading = "", key = "", seed = ""] = String(readIfPresent(path)).trim().split(/\r?\n/);
  const version = /^evidence-ledger witness key (\d+)$/.exec(heading)?.[1];
  if (Number(version) > 1) throw newerFormat(path, version);
  const bytes = Buffer.from(seed, "base64");
  const signer = bytes.length === 32 ? signerOf(key.split("+")[0] ?? "", bytes, cosignatureAlgorithm) : undefined;
  if (signer?.verifier.text === key) return signer;
  throw damaged(path);
}

export const witnessRoutes: FastifyPluginAsync<Witness> = async (server, witness) => {
  const { folder, signer, logs } = witness;
  for (const { verifier } of logs) latestOf(witness, originHash(verifier.name));

  // Nothing is awaited between reading the old checkpoint and storing the new, so two requests cannot interleave.
  server.post("/add-checkpoint", { bodyLimit: 64 * 1024 }, (request, reply) => {
    const asked = parseRequest(bodyOf(request).toString());
    if (!asked) return reply.code(400).type(plainText).send("this is not an add-checkpoint request\n");
    const name = originHash(asked.checkpoint.origin);
    const ruling = ruleOn(native, asked, logs, latestOf(witness, name));
    if (ruling.status === 422)
      report("warn", "refused a signed checkpoint that does not extend the last", {
        checkpoint: asked.checkpoint.note,
      });
    if (ruling.status !== 200) {
      const type = ruling.status === 409 ? "text/x.tlog.size" : plainText;
      return reply.code(ruling.status).type(type).send(Buffer.from(ruling.body));
    }
    const { note } = ruling.checkpoint;
    const line = cosign(parseNote(note).text, signer, Math.floor(Date.now() / 1000));
    replaceFileSync(join(folder, `${name}.checkpoint`), note + line);
    return reply.type(plainText).send(line);
  });

  server.get<{ Params: { log: string } }>("/:log/checkpoint", ({ params: { log } }, reply) => {
    const latest = /^[0-9a-f]{64}$/.test(log) ? latestOf(witness, log) : undefined;
    if (!latest) return reply.code(404).type(plainText).send("this witness has cosigned nothing for that log\n");
    return reply.type(plainText).header("cache-control", "no-store").send(latest.note);
  });

  server.get("/healthz", () => ({ ok: true }));
};

function originHash(origin: string): string {
  return hash("sha256", origin);
}

/** A witness that forgot a damaged checkpoint would cosign any history, so it stops instead. */
function latestOf({ folder, signer }: Witness, name: string): Checkpoint | undefined {
  const path = join(folder, `${name}.checkpoint`);
  const note = readIfPresent(path)?.toString();
  if (note === undefined) return undefined;
  try {
    if (cosignatureIn(native, note, signer.verifier)) return peekCheckpoint(note);
  } catch {
    // Reported below.
  }
  throw damaged(path);
}

function damaged(path: string): LedgerError {
  return new LedgerError(
    "home_invalid",
    `${path} is damaged. Restore it from a backup, or start a witness with a new key in another home.`,
  );
}
