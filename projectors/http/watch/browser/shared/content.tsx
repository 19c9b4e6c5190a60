import { createContext, type VNode } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Content } from "../../../../../ledger/vault/digest.js";
import { messageOf } from "../../../../../proto/errors.js";
import { size, visible } from "./format.js";
import { Checked, Notice, type Tone } from "./marks.js";

/** Bytes come only once they have matched the digest of a proved entry. */
export type Opened = { readonly bytes: Uint8Array } | { readonly tone: Tone; readonly problem: string };
export type OpenContent = (index: number, place: number, content: Content) => Promise<Opened>;

/** It changes when content is erased or the vault is locked, and whatever shows content then reads it again. */
export const VaultVersion = createContext("");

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
  const version = useContext(VaultVersion);
  useEffect(() => {
    let isCurrent = true;
    void open()
      .catch((error: unknown): Opened => ({ tone: "warn", problem: messageOf(error) }))
      .then((result) => isCurrent && setOpened(result));
    return () => {
      isCurrent = false;
    };
  }, [version]);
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
