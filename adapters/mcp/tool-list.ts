import { plainDigest } from "../../ledger/digests.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { isObject } from "../../proto/fields.js";
import type { RecordedAction } from "../agents/run-recorder.js";
import type { Message } from "./message-pipe.js";

/** Logs what a server offers: a digest of each whole list, and of each tool when it is new or has changed. */
export class ToolList {
  readonly #server: RecordedAction;
  readonly #known = new Map<string, string>();
  #pages: Message[] = [];

  constructor(server: RecordedAction) {
    this.#server = server;
  }

  addPage(server: string, { tools, nextCursor }: Message, isFirst: boolean): void {
    if (!Array.isArray(tools)) return;
    const page = tools.filter(isObject);
    // A digest's key depends on its session. With none, equal definitions have equal digests in every run.
    const note = (name: string, cause: string, output: unknown): unknown =>
      this.#server.note({ kind: "system", name, cause, output, session: "", tool: { type: "mcp", server } });

    for (const tool of page) {
      const [name, digest] = [String(tool.name), plainDigest(canonicalJson(tool))];
      const earlier = this.#known.get(name);
      this.#known.set(name, digest);
      if (earlier !== digest) note(name, "mcp_tool", tool);
      if (earlier !== undefined && earlier !== digest)
        void this.#server.note({ kind: "security", name, cause: "mcp_tool_changed", tool: { type: "mcp", server } });
    }
    this.#pages = isFirst ? page : this.#pages.concat(page);
    if (nextCursor) return;
    // The order of a list means nothing.
    const byName = (one: Message, other: Message): number => (String(one.name) < String(other.name) ? -1 : 1);
    note("tools/list", "mcp_tool_list", this.#pages.splice(0).sort(byName));
  }
}
