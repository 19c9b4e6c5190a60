// Commands ask the witnesses themselves, because the background rounds are always a moment behind the log.
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { type Evidence, openEvidence, readRecords } from "../evidence.js";
import { native } from "../keys/native.js";
import { readPublished } from "../keys/published.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import { parseNote, signedBy, type Verifier } from "../proofs/note.js";
import { askWitness } from "./ask.js";
import { type Cosignature, cosignatureIn } from "./cosignature.js";
import { type WitnessAddress, witnessFold } from "./records.js";
import { readWitnessStates, type WitnessState } from "./state.js";

export interface Gathered {
  /** Its checkpoint carries the cosignatures. */
  readonly evidence: Evidence;
  /** Why each of the other witnesses did not cosign, by its key. */
  readonly failures: ReadonlyMap<string, LedgerError>;
}

const timeoutMillis = 3000;

/**
 * Opens the evidence at a checkpoint that the log's witnesses have cosigned, as far as they will. Those named in
 * `askAgain` are asked even if their cosignature is at hand, since only the witness knows whether it saw more.
 */
export async function gatherCosignatures(home: Home, askAgain?: readonly Verifier[]): Promise<Gathered> {
  for (let attempt = 1; ; attempt += 1) {
    const states = readWitnessStates(home);
    const evidence = openEvidence(home);
    const { log, checkpoint } = evidence;
    const failures = new Map<string, LedgerError>();
    const done = new AbortController();
    const timer = setTimeout(() => done.abort(), timeoutMillis);

    const lineOf = async (witness: WitnessAddress): Promise<string> => {
      const { verifier } = witness;
      const state = states.find(({ key }) => key === verifier.text);
      const stored = state && storedCosignature(state, checkpoint, verifier);
      if (stored && !askAgain) return stored.line;
      try {
        return (await askWitness({ witness, log, checkpoint, oldSize: state?.size ?? 0, signal: done.signal })).line;
      } catch (thrown) {
        const error = LedgerError.of(thrown);
        if (stored && error.code === "witness_unavailable") return stored.line;
        failures.set(verifier.text, error);
        return "";
      }
    };
    const witnesses = [...readRecords(evidence, witnessFold).values()].filter(
      ({ verifier }) => askAgain?.some(({ text }) => text === verifier.text) ?? true,
    );
    const lines = await Promise.all(witnesses.map(lineOf)).finally(() => clearTimeout(timer));

    // The ledger may have shown a witness a newer checkpoint since this one was read.
    const overtaken = [...failures].filter(([, { code }]) => code === "rollback");
    if (overtaken.length > 0 && readPublished(home).size > checkpoint.size) {
      if (attempt < 5) continue;
      for (const [key] of overtaken)
        failures.set(
          key,
          new LedgerError("witness_unavailable", "the log grew each time that a witness was asked. Try again."),
        );
    }
    const note =
      signedBy(
        checkpoint.note,
        evidence.chain.map(({ verifier }) => verifier),
      ) + lines.join("");
    return { evidence: { ...evidence, checkpoint: { ...checkpoint, note } }, failures };
  }
}

/** The witness's last cosignature, if that is of this very tree. */
export function storedCosignature(
  state: WitnessState,
  checkpoint: Checkpoint,
  witness: Verifier,
): Cosignature | undefined {
  if (!state.checkpoint?.startsWith(parseNote(checkpoint.note).text)) return undefined;
  try {
    return cosignatureIn(native, state.checkpoint, witness);
  } catch {
    return undefined;
  }
}
