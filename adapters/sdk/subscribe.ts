import { locateHome } from "../../infra/home.js";
import { callBridge } from "../../ingest/edge/delivery/http.js";
import { native } from "../../ledger/keys/native.js";
import { loadChain } from "../../ledger/keys/public-keys.js";
import { parseChain } from "../../ledger/proofs/key-chain.js";
import { checkProof, formatProof } from "../../ledger/proofs/tlog-proof.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { bridgeOf, type Connection } from "./connect.js";
import { bridgeSource, homeSource, natsSource } from "./sources.js";

export interface SubscribeOptions extends Pick<Connection, "url" | "lease" | "home"> {
  /** Reads from NATS, with what `ledger nats credentials --role subscriber` prints. */
  readonly nats?: Connection["nats"];
  /** The index to start at. To resume, pass the last index that you handled, plus one. The default is the next entry. */
  readonly from?: number | undefined;
  readonly agent?: string | undefined;
  /** Proves each entry before it is given. */
  readonly prove?: boolean | undefined;
  /** What `ledger keys show --all` prints. The default is the credentials' key, else the home's. */
  readonly key?: string | undefined;
  /** Ends the subscription. So does leaving the loop. */
  readonly signal?: AbortSignal | undefined;
}

export interface Proof {
  /** A C2SP tlog-proof of the entry's bytes, which ends with the signed checkpoint. */
  readonly proof: string;
  readonly checkpoint: { readonly origin: string; readonly size: number };
}

export interface SubscribedEntry extends Entry {
  /** Checks these bytes, at this index, against a signed checkpoint. It rejects if they do not hold. */
  prove(): Promise<Proof>;
}

/** The log's entries in order, as they are committed. Unlike recording, it throws: a gap must not go unseen. */
export async function* subscribe(options: SubscribeOptions = {}): AsyncGenerator<SubscribedEntry, void> {
  const { nats, from, agent, key = nats?.key, signal = new AbortController().signal } = options;
  if (from !== undefined && !(Number.isSafeInteger(from) && from >= 0))
    throw new LedgerError("usage", "`from` is not a whole number. Give an entry's index, or 0.");
  const home = locateHome(options.home);
  const bridge = bridgeOf(options);

  async function proofOf(index: number): Promise<string> {
    if (bridge) return String(JSON.parse((await callBridge(bridge, `/api/v1/proofs/${index}`)).toString()).proof);
    const { openLog } = await import("../../ledger/log/open.js");
    const { log, checkpoint } = openLog(home);
    return formatProof(index, log.inclusionProof(index, checkpoint.size), checkpoint);
  }

  async function prove(index: number, bytes: Uint8Array): Promise<Proof> {
    // The bridge's own word on its key would prove nothing.
    if (bridge && key === undefined)
      throw new LedgerError("untrusted_key", 'proving needs the log\'s key. Pass "ledger keys show --all" as `key`.');
    const proof = await proofOf(index);
    const proved = checkProof(native, proof, bytes, key === undefined ? loadChain(home) : parseChain(native, key));
    if (proved.index !== index)
      throw new LedgerError("tampered", `entry ${proved.index} was given as entry ${index}. Check the source.`);
    return { proof, checkpoint: { origin: proved.checkpoint.origin, size: proved.checkpoint.size } };
  }

  const source = nats ? natsSource(nats) : bridge ? bridgeSource(bridge) : homeSource(home);
  for await (const [index, bytes] of source(from, signal)) {
    if (signal.aborted) return;
    const entry = decodeEntry(bytes, index);
    if (agent !== undefined && entry.agent !== agent) continue;
    const proof = options.prove ? await prove(index, bytes) : undefined;
    yield { ...entry, prove: async () => proof ?? prove(index, bytes) };
  }
}
