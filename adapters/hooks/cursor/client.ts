// Written from Cursor's published documentation of hooks. It has never been run against Cursor.
import { homedir } from "node:os";
import { join } from "node:path";
import { jsonLayout } from "../layouts/json.js";
import type { Assent, HookProvider } from "../provider.js";
import { cursorEnvelope, readCursor } from "./payloads.js";
import { cursorTools } from "./tools.js";

const folder = (): string => join(homedir(), ".cursor");

/** Cursor is reported to take an empty answer for a broken one, and to block the call. */
const allow = JSON.stringify({ permission: "allow" });
const assents = new Map([
  ["preToolUse", allow],
  ["beforeSubmitPrompt", JSON.stringify({ continue: true })],
]);

/** What Claude Code's observing hook prints when Cursor runs it. Cursor sets this variable only for hooks. */
export const cursorsAssentAsGuest: Assent = { text: allow, onlyIfSet: "CURSOR_VERSION" };

export const cursor: HookProvider = {
  id: "cursor",
  title: "Cursor",
  testedWith: null,
  programs: ["cursor-agent", "cursor"],
  folder,
  variables: [],
  tools: cursorTools,

  events: [
    "sessionStart",
    "beforeSubmitPrompt",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "stop",
    "sessionEnd",
  ],
  gateEvent: "preToolUse",
  // It accepts "ask" here, and runs the call without asking.
  controls: { ask: false, steer: true },
  stampsPayloads: true,
  recognises: ({ cursor_version: version }) => typeof version === "string",
  envelope: cursorEnvelope,
  read: readCursor,
  reply: ({ ruling, message }) =>
    ruling === "allow" ? allow : JSON.stringify({ permission: "deny", user_message: message, agent_message: message }),

  projectSettings: ".cursor/hooks.json",
  userSettings: () => join(folder(), "hooks.json"),
  settingsFiles: ["./.cursor/hooks.json", "~/.cursor/hooks.json"],
  layout: jsonLayout({
    isGrouped: false,
    blank: { version: 1 },
    acceptsComments: false,
    acceptsBom: false,
    keyTypes: { version: "number" },
  }),
  loadsFromSubfolders: false,
  startVariable: "CURSOR_PROJECT_DIR",
  // How long it lets a hook run is not documented, so a call does not wait for an approval.
  longestTimeoutSeconds: 60,
  handler: ({ command, timeoutSeconds, isGated }) => ({
    command,
    timeout: timeoutSeconds,
    ...(isGated && { failClosed: true }),
  }),
  assent: (event) => ({ text: assents.get(event) ?? "{}" }),

  offSwitches: () => [],
  bypasses: [
    "This hook was written from Cursor's documentation, and has never been run against Cursor.",
    "It runs a project's hooks only in a workspace that you have trusted.",
    "Tab completions, files attached to a prompt and cloud agents reach no hook of this machine.",
    "Some of its releases are reported to read files without running the preToolUse hook.",
  ],
  advice: "This hook has never been run against Cursor, so check that your first session appears in the record.",
  needsAttention: true,
};
