import type { HookProvider } from "../../hooks/provider.js";
import { hookProviders } from "../../hooks/providers.js";
import type { Declaration } from "../declaration.js";
import { base, toolsUnseen } from "./base.js";

const program = (name: string): Pick<Declaration, "command" | "probes"> => ({
  command: [name],
  probes: [{ type: "command", program: name, args: ["--version"] }],
});

const hookedTools = { ...base.events, tool_call: "hook", tool_result: "hook" } as const;
const hookBlindSpots = {
  ...base.blindSpots,
  file_mentions: "A file named with @ in a prompt reaches the model with no tool call.",
  background_commands: "A command that runs in the background is seen to start, but not to end.",
};

const declared: readonly Declaration[] = [
  {
    ...base,
    ...program("claude"),
    id: "claude-cli",
    version: "1.1.0",
    title: "Claude Code",
    routes: ["/anthropic"],
    variables: { ANTHROPIC_MODEL: "{model}" },
    // It would ask for approval of each new API key, and so of each lease.
    terminalVariables: { ANTHROPIC_API_KEY: "", ANTHROPIC_AUTH_TOKEN: "{lease}" },
    ownLogin: true,
    hook: "claude-code",
    events: hookedTools,
    controls: { allow: "control_hook", deny: "control_hook", ask: "control_hook", steer: "control_hook" },
    blindSpots: {
      ...hookBlindSpots,
      hooks_switched_off: "Its flags and settings can turn hooks off for a run. Only the gateway then shows the gap.",
      settings_override:
        "A base URL in its settings, an AWS profile, or a cloud other than Bedrock and Vertex AI takes it around the gateway.",
      managed_settings:
        "Through the gateway it fetches no server-managed settings, so an organisation's policy there is not applied.",
    },
    testedWith: "Claude Code 2.1.358",
  },
  {
    ...base,
    ...program("gemini"),
    id: "gemini-cli",
    version: "1.1.0",
    title: "Gemini CLI",
    routes: ["/gemini"],
    variables: { GEMINI_MODEL: "{model}" },
    ownLogin: true,
    hook: "gemini-cli",
    events: hookedTools,
    controls: { allow: "control_hook", deny: "control_hook" },
    blindSpots: {
      ...hookBlindSpots,
      no_ask_or_steer: "It cannot ask or steer, so a policy that would is answered with a denial.",
      no_call_ids: "Its hooks carry no call id, so they cannot be checked against what the model asked for.",
      google_login: "With a Google login instead of an API key or Vertex AI, its model calls are not routed.",
    },
    testedWith: "Gemini CLI 0.72.0",
  },
  {
    ...base,
    ...program("codex"),
    id: "codex-cli",
    title: "Codex",
    routes: ["/openai"],
    ownLogin: true,
    hook: "codex",
    events: hookedTools,
    controls: { allow: "control_hook", deny: "control_hook", steer: "control_hook" },
    blindSpots: {
      ...base.blindSpots,
      needs_wrapper: 'It ignores the base URL variables, so only "ledger wrap" and "ledger adapters run" can route it.',
      other_providers: "With --oss, --remote or its Bedrock provider, its model calls are not routed.",
    },
    testedWith: "Codex 0.177.3",
  },
  {
    ...base,
    ...program("openclaw"),
    id: "openclaw-cli",
    title: "OpenClaw",
    blindSpots: {
      ...base.blindSpots,
      ...toolsUnseen,
      daemon: 'A daemon that is already running is not routed. Start it with the variables of "ledger adapters env".',
    },
    testedWith: "OpenClaw 2026.9.6",
  },
  {
    ...base,
    command: ["openhands", "--override-with-envs"],
    probes: [...program("openhands").probes, { type: "python", package: "openhands" }],
    id: "openhands-cli",
    title: "OpenHands",
    routes: ["/openai"],
    variables: { LLM_BASE_URL: "{gateway}/openai/v1", LLM_API_KEY: "{lease}", LLM_MODEL: "{model}" },
    blindSpots: {
      ...base.blindSpots,
      ...toolsUnseen,
      needs_flag: "It reads the routing variables only when started with --override-with-envs.",
    },
  },
  {
    ...base,
    id: "generic-cli",
    title: "Any program",
    probes: [{ type: "host" }],
    variables: { OPENAI_MODEL: "{model}" },
    blindSpots: { ...base.blindSpots, ...toolsUnseen },
    testedWith: "openai 6.49.0, @anthropic-ai/sdk 1.25.0, @google/genai 2.32.0",
  },
];

/**
 * Builds the declaration for a client that has a hook but whose model calls are not routed, from the hook's own
 * declaration.
 */
function hookedOnly({ id, title, programs: [name], controls: { ask, steer }, testedWith }: HookProvider): Declaration {
  const { llm_request: _, llm_response: __, ...events } = hookedTools;
  const gated = "control_hook";
  return {
    ...base,
    ...program(name),
    id: `${id}-cli`,
    title,
    routes: [],
    ownLogin: true,
    hook: id,
    events,
    controls: { allow: gated, deny: gated, ...(ask && { ask: gated }), ...(steer && { steer: gated }) },
    blindSpots: {
      ...base.blindSpots,
      unrouted_calls:
        "Its model calls do not go through the gateway, so their tokens are at best the client's own word.",
      background_commands: hookBlindSpots.background_commands,
    },
    testedWith: testedWith && `${title} ${testedWith}`,
  };
}

export const programs: readonly Declaration[] = [
  ...declared,
  ...Object.values(hookProviders)
    .filter(({ id }) => !declared.some(({ hook }) => hook === id))
    .map(hookedOnly),
];
