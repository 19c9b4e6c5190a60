import { isRetryable, LedgerError } from "../../proto/errors.js";
import type { SourcedEvent } from "../../proto/frame.js";
import { limits } from "../../proto/limits.js";
import { isLogged, type Refused } from "../../proto/receipt.js";
import { isRefused } from "../admission.js";
import type { SendFrame } from "../edge/delivery/socket.js";
import type { ImportItem } from "./format.js";

export interface ImportSummary {
  imported: number;
  /** Already in the log. */
  repeats: number;
  refused: number;
  /** The first hundred refusals. */
  readonly errors: { where: string; code: string; message: string }[];
}

/**
 * Sends a file's events in order, reading the next frame while one is in flight. Nothing is spooled, because a failed
 * import can be run again.
 */
export async function runImport(
  items: AsyncIterable<ImportItem>,
  agent: string,
  transport: SendFrame,
): Promise<ImportSummary> {
  const summary: ImportSummary = { imported: 0, repeats: 0, refused: 0, errors: [] };
  let frame: { where: string; event: SourcedEvent }[] = [];
  let bytes = 0;
  let inFlight: Promise<void> = Promise.resolve();

  function refuse(where: string, { code, message }: Refused): void {
    summary.refused += 1;
    if (summary.errors.length < 100) summary.errors.push({ where, code, message });
  }

  async function send(sent: typeof frame, attemptsLeft = 5): Promise<void> {
    try {
      const { results } = await transport({ agent, channel: "import", events: sent.map(({ event }) => event) });
      results.forEach((result, place) => {
        if (isLogged(result)) summary[result.status === 201 ? "imported" : "repeats"] += 1;
        else refuse(sent[place]?.where ?? "", result);
      });
    } catch (error) {
      if (attemptsLeft === 0 || !isRetryable(LedgerError.of(error).status)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 500));
      await send(sent, attemptsLeft - 1);
    }
  }

  async function sendFrame(): Promise<void> {
    await inFlight;
    if (frame.length > 0) inFlight = send(frame);
    // The failure is thrown where it is next awaited.
    inFlight.catch(() => {});
    [frame, bytes] = [[], 0];
  }

  for await (const { where, candidate } of items) {
    if (candidate === "known") summary.repeats += 1;
    else if (isRefused(candidate)) refuse(where, candidate);
    else {
      frame.push({ where, event: { bytes: candidate.bytes, sourceDigest: candidate.sourceDigest } });
      bytes += candidate.bytes.length;
      if (frame.length === limits.frameEvents || bytes > limits.frameBytes - limits.eventBytes) await sendFrame();
    }
  }
  await sendFrame();
  await inFlight;
  return summary;
}
