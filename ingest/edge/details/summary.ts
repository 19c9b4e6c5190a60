// One line for a tool call, as a person would say it.
import { isObject } from "../../../proto/fields.js";
import type { ToolUse } from "../hooks/provider.js";
import { isKnown, type Step } from "../shell/step.js";

const verbs = new Map(
  Object.entries({
    Read: "NotebookRead read_file read_many_files view_image",
    Edit: "MultiEdit NotebookEdit replace apply_patch",
    Write: "write_file",
    List: "LS Glob glob list_directory",
    Search: "Grep grep_search",
    Fetch: "WebFetch web_fetch",
    "Search the web": "WebSearch google_web_search",
    "Start a subagent": "Agent Task invoke_agent spawn_agent",
  }).flatMap(([verb, tools]) => tools.split(" ").map((tool) => [tool, verb])),
);

/** The fields that say what a call is about, the most telling first. */
const topics = ["pattern", "query", "description", "skill", "agent_name", "subject", "url", "path", "sql", "chars"];

/** `named` are the files and hosts that it names. */
export function toolSummary(
  { name, mcp, input }: Pick<ToolUse, "name" | "mcp" | "input">,
  named: readonly string[],
): string {
  const verb = mcp ? `${mcp.server}: ${mcp.tool}` : (verbs.get(name) ?? name);
  const fields = isObject(input) ? input : {};
  const more = named.length > 3 ? ` and ${named.length - 3} more` : "";
  const places = `${named.slice(0, 3).join(", ")}${more}`;
  const topic = (places ? ["pattern"] : topics)
    .map((key) => fields[key])
    .find((text) => text && typeof text === "string");
  if (topic) return `${verb} "${topic}"${places && ` in ${places}`}`;
  if (places) return `${verb} ${places}`;
  return mcp && Object.keys(fields).length > 0 ? `${verb} ${JSON.stringify(fields)}` : verb;
}

/** A lone web request is its method and host. Any other command is its own first line. */
export function commandSummary(command: string, steps: readonly Step[]): string {
  const [step] = steps;
  const isRequest = steps.length === 1 && /^(curl|wget)$/.test(step?.name ?? "") && step?.hosts.length === 1;
  if (step && isRequest && step.hosts.every(isKnown)) return `${methodOf(step)} ${step.hosts[0]}`;
  const [first = "", ...rest] = command.trim().split("\n", 2);
  return rest.length > 0 ? `${first.trimEnd()} …` : first;
}

function methodOf({ name, words }: Step): string {
  const line = words.join(" ");
  const stated = / (?:-[sSLfkv]*X|--request|--method)[ =]?([A-Za-z]+)/.exec(line)?.[1];
  if (stated) return stated.toUpperCase();
  if (name === "wget") return / --post-(data|file)/.test(line) ? "POST" : "GET";
  if (/ (-[sSLfkv]*T|--upload-file)/.test(line)) return "PUT";
  return / (-[sSLfkv]*[dF]|--data|--form|--json)/.test(line) && !/ (-G|--get)\b/.test(line) ? "POST" : "GET";
}
