import { homedir } from "node:os";
import { join } from "node:path";
import { claudeReply } from "../claude-reply.js";
import { jsonLayout } from "../layouts/json.js";
import type { HookProvider } from "../provider.js";
import { settingOn } from "../switches.js";
import { copilotEnvelope, isCopilots, readCopilot } from "./payloads.js";
import { copilotTools } from "./tools.js";
import { copilotTranscripts } from "./transcript.js";

const folder = (env: NodeJS.ProcessEnv): string => env.COPILOT_HOME || join(homedir(), ".copilot");

/** Settings files in order of precedence. Copilot CLI also reads Claude Code's project settings. */
const repositorySettings = [
  ".github/copilot/settings.local.json",
  ".github/copilot/settings.json",
  ".claude/settings.local.json",
  ".claude/settings.json",
];

export const copilot: HookProvider = {
  id: "copilot",
  title: "Copilot CLI",
  testedWith: "1.0.102",
  programs: ["copilot"],
  folder,
  variables: ["COPILOT_HOME"],
  tools: copilotTools,
  transcripts: copilotTranscripts((env) => join(folder(env), "session-state")),

  // We use Claude Code's event names, because the payload then names its event and equals the one that a Claude Code
  // hook gets. PermissionRequest is left out, because it fires whether or not a person is asked.
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"],
  gateEvent: "PreToolUse",
  controls: { ask: true, steer: true },
  stampsPayloads: true,
  recognises: isCopilots,
  envelope: copilotEnvelope,
  read: readCopilot,
  reply: claudeReply,

  projectSettings: ".github/hooks/evidence-ledger.json",
  userSettings: (env) => join(folder(env), "hooks/evidence-ledger.json"),
  settingsFiles: [
    ...["./.github/hooks", "./.github/copilot/settings.json", "./.github/copilot/settings.local.json"],
    ...["~/.copilot/hooks", "~/.copilot/settings.json", "~/.copilot/config.json"],
  ],
  layout: jsonLayout({
    isGrouped: false,
    blank: { version: 1 },
    acceptsComments: false,
    acceptsBom: false,
    keyTypes: { version: "number" },
  }),
  loadsFromSubfolders: true,
  startVariable: "COPILOT_PROJECT_DIR",
  handler: ({ command, timeoutSeconds }) => ({ type: "command", command, timeoutSec: timeoutSeconds }),

  offSwitches: ({ root, path, env, layer }) => [
    ...settingOn("disableAllHooks", [layer(path)]),
    ...settingOn(
      "disableAllHooks",
      [...repositorySettings.map((name) => join(root, name)), join(folder(env), "settings.json")].map((one) =>
        layer(one),
      ),
    ),
  ],
  bypasses: [
    "It runs a project's hooks only in a folder that you have trusted, and looks for them only at the repository's root.",
    "It runs a call whose hook has timed out.",
    "A repository whose settings have disableAllHooks turns off the user's hooks there too.",
  ],
  advice: "Copilot CLI runs a project's hooks only once you have trusted the folder. A --user hook needs no such step.",

  sessionAt(transcript) {
    const moved = /^(\/.*)\/session-state\/[^/]+\/[^/]+$/.exec(transcript)?.[1];
    return { clientFolders: moved === undefined ? undefined : { ".copilot": moved } };
  },
};
