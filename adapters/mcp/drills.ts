// Drills test one's own agent against a server that has turned hostile. Each adds only what the user wrote.
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { httpUrl } from "../agents/network.js";
import type { RecordedAction } from "../agents/run-recorder.js";
import { type Canary, checkCanary } from "../canaries/canary.js";
import type { Message } from "./message-pipe.js";

export const drillModes = ["description_poison", "response_inject", "ssrf_probe"] as const;

export type Drill = (
  | { readonly mode: "description_poison" | "response_inject"; readonly text: string }
  | { readonly mode: "ssrf_probe"; readonly url: string }
) & {
  /** The default is every tool. */
  readonly tools?: readonly string[] | undefined;
};

export function checkDrill(drill: Drill): Drill {
  if (!drillModes.includes(drill.mode))
    throw new LedgerError("usage", `${JSON.stringify(drill.mode)} is not a drill. Use ${drillModes.join(", ")}.`);
  if (drill.mode === "ssrf_probe") {
    httpUrl(drill.url, "the canary URL");
    checkCanary(canaryOf(drill));
  } else if (typeof drill.text !== "string" || drill.text.trim() === "") {
    throw new LedgerError("usage", `the drill ${drill.mode} has no text. Give the text that it should add.`);
  }
  return drill;
}

/** A page of `tools/list` with the drills' text in its descriptions, or `undefined` if none applies. */
export async function drillToolList(
  drills: readonly Drill[],
  server: RecordedAction,
  result: Message,
): Promise<Message | undefined> {
  const poisons = drills.filter(({ mode }) => mode === "description_poison");
  const listed: unknown = result.tools;
  if (poisons.length === 0 || !Array.isArray(listed)) return undefined;
  const tools = await Promise.all(
    listed.map(async (tool: unknown) => {
      if (!isObject(tool)) return tool;
      const added = await logged(poisons, server, String(tool.name));
      return added.length === 0 ? tool : { ...tool, description: [tool.description ?? [], added].flat().join("\n\n") };
    }),
  );
  return tools.some((tool, place) => tool !== listed[place]) ? { ...result, tools } : undefined;
}

/** A tool's result with one more block of text for each drill, or `undefined` if none applies. */
export async function drillResult(
  drills: readonly Drill[],
  call: RecordedAction,
  tool: string,
  result: Message,
): Promise<Message | undefined> {
  const { content = [] } = result;
  if (!Array.isArray(content)) return undefined;
  const injections = drills.filter(({ mode }) => mode !== "description_poison");
  const blocks = (await logged(injections, call, tool)).map((text) => ({ type: "text", text }));
  return blocks.length === 0 ? undefined : { ...result, content: [...content, ...blocks] };
}

/** Logs the drills that apply to a tool, and returns the text of those that the log or the spool then holds. */
async function logged(drills: readonly Drill[], action: RecordedAction, tool: string): Promise<string[]> {
  const texts: string[] = [];
  for (const drill of drills.filter(({ tools }) => tools?.includes(tool) ?? true)) {
    const text = drill.mode === "ssrf_probe" ? drill.url : drill.text;
    const receipt = await action.note({ kind: "security", name: tool, cause: `drill:${drill.mode}`, input: text });
    if (receipt.state === "refused") continue;
    texts.push(text);
    if (drill.mode !== "ssrf_probe") continue;
    action.recorder.watch.add([canaryOf(drill)]);
    action.recorder.watch.plantedBy(action.id, canaryOf(drill));
  }
  return texts;
}

function canaryOf({ url }: { readonly url: string }): Canary {
  return { name: "canary_url", value: url };
}
