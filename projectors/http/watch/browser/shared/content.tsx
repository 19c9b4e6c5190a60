import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Content } from "../../../../../ledger/vault/digest.js";
import { messageOf } from "../../../../../proto/errors.js";
import { size, visible } from "./format.js";
import { Checked, Notice, type Tone } from "./marks.js";

/** Bytes come only once they have matched the digest of a proved entry. */
export type Opened = { readonly bytes: Uint8Array } | { readonly tone: Tone; readonly problem: string };
export type OpenContent = (index: number, place: number, content: Content) => Promise<Opened>;

const shownBytes = 256 * 1024;

/** It is fetched when it is unfolded, and dropped when it is folded. */
export function ContentPart({ content, open }: { content: Content; open(): Promise<Opened> }): VNode {
  const [unfolded, setUnfolded] = useState(false);
  return (
    <details class="content" onToggle={(event) => setUnfolded(event.currentTarget.open)}>
      <summary>
        {content.role ?? "content"}{" "}
        <span class="muted">
          {size(content.bytes ?? 0)}
          {content.truncated && ", cut short"}
        </span>
      </summary>
      {unfolded && <Body open={open} />}
    </details>
  );
}

function Body({ open }: { open(): Promise<Opened> }): VNode {
  const [opened, setOpened] = useState<Opened>();
  useEffect(() => void open().then(setOpened, (error) => setOpened({ tone: "warn", problem: messageOf(error) })), []);
  if (!opened) return <p class="muted">Checking…</p>;
  if ("problem" in opened) return <Notice tone={opened.tone}>{opened.problem}</Notice>;
  const { bytes } = opened;
  const save = (): void => {
    const href = URL.createObjectURL(new Blob([bytes.slice()], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: "content.txt" }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <>
      <pre>{visible(new TextDecoder().decode(bytes.subarray(0, shownBytes)))}</pre>
      <Checked claims={["matches its digest in the log"]} />
      {bytes.length > shownBytes && (
        <button type="button" onClick={save}>
          This is the first {size(shownBytes)}. Save it all
        </button>
      )}
    </>
  );
}
