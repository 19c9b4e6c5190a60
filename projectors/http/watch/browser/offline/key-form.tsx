import type { VNode } from "preact";
import { keyLines } from "../../../../../ledger/proofs/key-chain.js";
import { visible } from "../shared/format.js";
import type { Trust } from "./messages.js";

interface Props {
  /** The key that signed the bundle, once that is known. */
  readonly signer: string | undefined;
  readonly trust: Trust;
  onChange(trust: Trust): void;
}

export function KeyForm({ signer, trust, onChange }: Props): VNode {
  const linesIn = (field: EventTarget | null): string[] =>
    field instanceof HTMLTextAreaElement ? keyLines(field.value) : [];
  return (
    <section class="card keys" aria-label="Key">
      <h2>{signer ? "Signed by this key" : "The log's key"}</h2>
      {signer && <code class="signer">{visible(signer)}</code>}
      <label for="key" class="muted">
        Anyone can make a key. Get this log's from its owner, by a way that you trust, and paste it here. They see it
        with <code>ledger keys show</code>.
      </label>
      <textarea
        id="key"
        rows={3}
        spellcheck={false}
        aria-label="The key that you trust"
        placeholder="The key that you trust"
        onInput={({ target }) => onChange({ ...trust, key: linesIn(target).join("\n") })}
      />
      <details>
        <summary class="muted">Require witnesses</summary>
        <textarea
          rows={2}
          spellcheck={false}
          aria-label="Witnesses' keys"
          placeholder="One witness's key on each line"
          onInput={({ target }) => onChange({ ...trust, witnesses: linesIn(target) })}
        />
      </details>
    </section>
  );
}
