// The process action of a run: its start, its output as notes, and its exit.
import { basename } from "node:path";
import type { Delivery, Publisher } from "../../ingest/edge/delivery/publisher.js";
import { digestValue } from "../../ledger/digests.js";
import type { Content } from "../../ledger/vault/digest.js";
import type { Owner } from "../../ledger/vault/pack.js";
import type { ContentStream, VaultWriter } from "../../ledger/vault/writer.js";
import { messageOf } from "../../proto/errors.js";
import { boundedName, type Event, nowMicros } from "../../proto/event.js";
import { newId } from "../../proto/ids.js";
import type { Exit, StreamName } from "./child/child.js";

export interface RecordingOptions {
  readonly publisher: Pick<Publisher, "publish">;
  readonly vault: VaultWriter | undefined;
  readonly digestKey: Uint8Array;
  /** What every event of the run says. */
  readonly about: Pick<Event, "parentActionId" | "adapter"> & { actionId: string; sessionId: string };
  readonly command: readonly [string, ...string[]];
  readonly secrets: readonly string[];
}

interface Output {
  content: ContentStream | undefined;
  /** What the child has written since the last note. */
  bytes: number;
}

const note = { everyMillis: 2000, atBytes: 1024 * 1024 };

/** None of its methods throws, since recording must never break the agent. */
export class Recording {
  /** What could not be recorded, for the summary. */
  readonly problems = new Set<string>();
  readonly #options: RecordingOptions;
  readonly #outputs: Record<StreamName, Output>;
  readonly #name: string;
  readonly #startedAt = performance.now();
  readonly #timer = setInterval(() => this.#noteBoth("take"), note.everyMillis).unref();
  #handedOver: Promise<unknown> = Promise.resolve();
  #totalBytes = 0;

  constructor(options: RecordingOptions) {
    const { vault, about, secrets, command, digestKey } = options;
    const output = (name: StreamName): Output => ({ content: vault?.stream(about, name, secrets), bytes: 0 });
    this.#options = options;
    this.#outputs = { stdout: output("stdout"), stderr: output("stderr") };
    this.#name = boundedName(basename(command[0]));
    const { digest: inputDigest, bytes: inputBytes } = digestValue(digestKey, about, command);
    const content = this.#keep(() => vault?.store(about, "command", JSON.stringify(command), { secrets }));
    this.#emit({ phase: "requested", name: this.#name, inputDigest, inputBytes, content });
  }

  output(name: StreamName, bytes: Buffer): void {
    const output = this.#outputs[name];
    output.content?.write(bytes);
    output.bytes += bytes.length;
    this.#totalBytes += bytes.length;
    if ((output.content?.waitingBytes ?? 0) >= note.atBytes) this.#note(name, "take");
  }

  /** Says in the log that the run's model calls do not pass the gateway. */
  unrouted(cause: "gateway_off" | "gateway_unusable"): void {
    this.#emit({ phase: "note", cause });
  }

  /** Without an `exit`, the program could not be started. */
  end(exit: Exit | undefined): void {
    clearInterval(this.#timer);
    this.#noteBoth("end");
    if (exit?.outlived) this.#emit({ phase: "note", cause: "output_outlived_run" });
    const failure = exit ? (exit.signal ? "signal" : "exit_code") : "not_started";
    this.#emit({
      ...(exit?.code === 0 ? { phase: "completed" } : { phase: "failed", cause: failure }),
      name: this.#name,
      process: exit && { exitCode: exit.code, signal: exit.signal },
      outputBytes: this.#totalBytes,
      durationMs: performance.now() - this.#startedAt,
    });
  }

  /** Resolves once the publisher has every event so far. */
  async handedOver(): Promise<void> {
    await this.#handedOver;
  }

  #noteBoth(step: "take" | "end"): void {
    this.#note("stdout", step);
    this.#note("stderr", step);
  }

  #note(name: StreamName, step: "take" | "end"): void {
    const output = this.#outputs[name];
    const content = this.#keep(() => output.content?.[step]());
    if (output.bytes === 0 && !content) return;
    this.#emit({ phase: "note", name, outputBytes: output.bytes, content });
    output.bytes = 0;
  }

  #keep(store: () => Content | undefined): Content[] | undefined {
    try {
      const content = store();
      if (content?.truncated)
        this.problems.add(`The vault holds only the start of ${content.role}: see vault.maxMegabytes.`);
      return content && [content];
    } catch (error) {
      this.#lostContent(error);
      return undefined;
    }
  }

  #lostContent(error: unknown): void {
    this.problems.add(`Some output is not in the vault: ${messageOf(error)}`);
  }

  #emit(fields: Partial<Event> & Pick<Event, "phase">): void {
    void this.add({ id: newId("evt"), kind: "process", timeMicros: nowMicros(), ...this.#options.about, ...fields });
  }

  /** Keeps content for an event that is then given to `add`. */
  store(owner: Owner, role: string, text: string): Content[] | undefined {
    return this.#keep(() => this.#options.vault?.store(owner, role, text, { secrets: this.#options.secrets }));
  }

  /** Records any event of the run. It resolves once the publisher has it. */
  add(event: Event): Promise<unknown> {
    const { publisher, vault } = this.#options;
    const onDelivery = (delivery: Delivery): void => {
      if (delivery.state === "refused") this.problems.add(`An event was not recorded: ${delivery.message}`);
    };
    // Content reaches the disk before the event that refers to it, and the chain keeps the events in order.
    this.#handedOver = this.#handedOver.then(async () => {
      if (event.content) await vault?.sync().catch((error: unknown) => this.#lostContent(error));
      void publisher.publish(event).then(onDelivery);
    });
    return this.#handedOver;
  }
}
