// A provider's settings file: what it holds, and whether its client would load it.
import { isUtf8 } from "node:buffer";
import { getNodeValue } from "jsonc-parser";
import { readIfPresent } from "../../infra/files.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { treeOf } from "./layouts/json-edits.js";
import type { HookProvider, Layer } from "./provider.js";
import { objectOf } from "./tools.js";

export interface Settings {
  readonly path: string;
  /** Nothing if the file is absent. */
  readonly text: string | undefined;
  /** Why the client would refuse the file, or silently drop its hooks. */
  readonly flaw: string | undefined;
  /** Whether we can edit the file safely. JSON with comments can be edited, but broken JSON cannot. */
  readonly isEditable: boolean;
}

export function readSettings(path: string, provider: HookProvider): Settings {
  let bytes: Buffer | undefined;
  try {
    bytes = readIfPresent(path);
  } catch (cause) {
    throw new LedgerError("file_unreadable", `cannot read ${path} (${messageOf(cause)}). Check the file.`, { cause });
  }
  const text = bytes?.toString();
  if (bytes && (!isUtf8(bytes) || bytes.includes(0)))
    return { path, text, flaw: `${path} is not UTF-8`, isEditable: false };
  if (!text?.trim()) return { path, text, flaw: undefined, isEditable: true };
  const flaw = provider.layout.flawIn(text, provider.events);
  const line = text.slice(0, flaw?.offset).split(/\r\n?|\n/).length;
  return { path, text, flaw: flaw && `${path} line ${line} ${flaw.problem}`, isEditable: !flaw?.isBroken };
}

/** Some clients cannot read past a byte order mark. Install takes it out for them, and remove puts it back. */
export function hasUnreadBom(text: string | undefined, provider: HookProvider): boolean {
  return !provider.layout.acceptsBom && text?.startsWith("\uFEFF") === true;
}

export function readLayer(path: string, text?: string): Layer {
  try {
    const tree = treeOf(text ?? readIfPresent(path)?.toString() ?? "");
    return { path, values: objectOf(tree && getNodeValue(tree)) };
  } catch {
    return { path, values: {} };
  }
}
