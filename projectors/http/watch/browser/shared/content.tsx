import { createContext, type VNode } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { isDetailRole } from "../../../../../ledger/details/format.js";
import { passagesOf } from "../../../../../ledger/readable/passages.js";
import type { Content } from "../../../../../ledger/vault/digest.js";
import { messageOf } from "../../../../../proto/errors.js";
import type { Kind } from "../../../../../proto/event.js";
import { size } from "./format.js";
import { Checked, Notice, type Tone } from "./marks.js";
import { Passages, Text } from "./passages.js";

/** One of the references of a proved entry. */
export interface Part {
  readonly index: number;
  readonly place: number;
  readonly kind: Kind;
  readonly content: Content;
}

/** Bytes come only once they have matched the digest of a proved entry. */
export type Opened = { readonly bytes: Uint8Array } | { readonly tone: Tone; readonly problem: string };

/** Where a page gets content: from the bridge, or from its file. */
export interface ContentSource {
  /** It changes when content is erased or the vault is locked, and whatever shows content then reads it again. */
  readonly version: string;
  mayRead(role: string | undefined): boolean;
  open(part: Part): Promise<Opened>;
}

export const Vault = createContext<ContentSource>({
  version: "",
  mayRead: () => false,
  open: async () => ({ tone: "quiet", problem: "This page has no content." }),
});

const unfoldedBytes = 64 * 1024;

/** It is fetched when it is unfolded, and dropped when it is folded. What says most about a step starts unfolded. */
export function ContentPart({ part }: { part: Part }): VNode {
  const { role, bytes = 0, truncated } = part.content;
  const isTelling = isDetailRole(role) || (part.kind === "tool" && role === "request");
  const [unfolded, setUnfolded] = useState(useContext(Vault).mayRead(role) && isTelling && bytes < unfoldedBytes);
  return (
    <details class="content" open={unfolded} onToggle={(event) => setUnfolded(event.currentTarget.open)}>
      <summary>
        {role ?? "content"}{" "}
        <span class="muted">
          {size(bytes)}
          {truncated && ", cut short"}
        </span>
      </summary>
      {unfolded && <Body part={part} />}
    </details>
  );
}

export function useOpened(part: Part): Opened | undefined {
  const { version, open } = useContext(Vault);
  const [opened, setOpened] = useState<Opened>();
  useEffect(() => {
    let isCurrent = true;
    void open(part)
      .catch((error: unknown): Opened => ({ tone: "warn", problem: messageOf(error) }))
      .then((result) => isCurrent && setOpened(result));
    return () => {
      isCurrent = false;
    };
  }, [version]);
  return opened;
}

function Body({ part }: { part: Part }): VNode {
  const opened = useOpened(part);
  if (!opened) return <p class="muted">Checking…</p>;
  return "problem" in opened ? (
    <Notice tone={opened.tone}>{opened.problem}</Notice>
  ) : (
    <Bytes part={part} bytes={opened.bytes} />
  );
}

function Bytes({ part: { kind, content }, bytes }: { part: Part; bytes: Uint8Array }): VNode {
  const passages = useMemo(() => passagesOf(kind, content.role, bytes), [bytes]);
  const [wantsRaw, setWantsRaw] = useState(false);
  const isRaw = wantsRaw || passages.length === 0;
  const save = (): void => {
    const href = URL.createObjectURL(new Blob([bytes.slice()], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: "content.txt" }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <>
      {isRaw ? <Text form="code" text={new TextDecoder().decode(bytes)} /> : <Passages passages={passages} />}
      <div class="under">
        <Checked claims={["matches its digest in the log"]} />
        {isRaw && (
          <button type="button" class="link" onClick={save}>
            Save
          </button>
        )}
        {passages.length > 0 && (
          <button type="button" class="link" onClick={() => setWantsRaw(!wantsRaw)}>
            {isRaw ? "As text" : "Raw bytes"}
          </button>
        )}
      </div>
    </>
  );
}
