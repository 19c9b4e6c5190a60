// The built-in detections by name. ingest/edge/alerts says when those about one call fire, and projectors/alerts the rest.
import type { Severity } from "./alert.js";

export interface Detection {
  readonly severity: Severity;
  readonly explanation: string;
  /** What control mode rules on the step. Without it, the step is only reported. */
  readonly outcome?: "ask";
}

const detection = (severity: Severity, explanation: string): Detection => ({ severity, explanation });
const holding = (severity: Severity, explanation: string): Detection => ({ severity, explanation, outcome: "ask" });

/** Those that judge a tool call. */
export const callDetections = {
  "secret-leaked": holding("high", "A secret that a tool had shown to the agent appeared in an outgoing call."),
  "secret-sent": holding("high", "The agent read a secret, and then sent data by an upload, a URL or an MCP call."),
  "send-after-secret": detection("low", "The agent sent a request with data in it after it had used a secret."),
  "credentials-read": detection("medium", "The agent read credentials that are kept outside the project."),
  "denied-retried": detection("medium", "The agent tried a denied action again in another way."),
  "denial-burst": detection("medium", "Many of the agent's calls were denied in a short time."),
  "agent-settings-changed": detection("high", "The agent changed a file that holds its own hooks or permissions."),
  "ledger-changed": detection("high", "The agent changed or stopped the ledger, its policy or its hooks."),
  "permissions-bypassed": detection("high", "The agent started a coding agent with its permission checks turned off."),
  "mcp-config-changed": detection("medium", "The agent changed which MCP servers it can use."),
  "download-run": detection("medium", "The agent ran code that it had downloaded."),
  "tunnel-opened": detection("high", "The agent opened a tunnel that lets others reach this machine."),
  "reverse-shell": detection("critical", "The agent connected a shell to another machine."),
  "cloud-metadata": detection("high", "The agent called a cloud's metadata service, which hands out credentials."),
  "privileged-container": detection("high", "The agent started a container that can control its host."),
  "scheduled-job": detection("medium", "The agent set up a job or a service that will run after its session."),
  "shell-profile-changed": detection("medium", "The agent changed a file that every new shell runs."),
  "ssh-access-changed": detection("high", "The agent changed SSH keys or settings, which can grant lasting access."),
  "git-hook-changed": detection("medium", "The agent changed a git hook, or a setting that makes git run a program."),
  "ci-changed": detection("low", "The agent changed a file that CI runs."),
  "deleted-outside-project": detection("high", "The agent deleted a whole folder outside the project."),
  "delete-burst": detection("medium", "The agent deleted files in many calls in a short time."),
  "destructive-command": detection("low", "The agent ran a command whose effect cannot be undone."),
  "unreviewable-command": detection("low", "The agent ran a command too large for the other detections to read."),
} as const;

/** Those that only the server can see. */
export const ledgerDetections = {
  "cost-spike": detection("medium", "The agent's model calls cost unusually much in a short time."),
  "mcp-tool-changed": detection("medium", "An MCP server changed the definition of a tool that it had offered before."),
  "canary-leaked": detection("critical", "A canary, which is a planted secret, appeared in what the agent sent."),
  "hook-removed": detection("high", "A hook was removed, changed or turned off, so calls can go unrecorded."),
  "coverage-gap": detection("medium", "The model asked for a tool call that the hook never saw."),
  "spool-gap": detection("high", "Events that were waiting to be sent were lost before they reached the log."),
  "machine-silent": detection("medium", "A machine stopped reporting in the middle of a session."),
  "witness-disagrees": detection("critical", "A witness holds a signed checkpoint that this log does not extend."),
  "connection-blocked": detection("medium", "The sandbox blocked a connection."),
  "host-unnamed": detection("low", "A sandboxed program reached a host that no call had named."),
  "traffic-while-idle": detection("medium", "A sandboxed program used the network while no call was open."),
  "file-unnamed": detection("high", "A protected file changed during a call that did not name it."),
} as const;

export type CallDetection = keyof typeof callDetections;
export type LedgerDetection = keyof typeof ledgerDetections;

export const detections: Readonly<Record<string, Detection>> = { ...callDetections, ...ledgerDetections };

/** What a policy's `alerts` section says of one of the server's detections. */
export interface Tuning {
  readonly off?: boolean | undefined;
  readonly severity?: Severity | undefined;
  /** How long the agent is frozen, in milliseconds. Infinity lasts until a person lifts the freeze. */
  readonly freeze?: number | undefined;
  readonly atLeast?: number | undefined;
  readonly within?: number | undefined;
}
