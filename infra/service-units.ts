// The file that has a user's service manager run a command, and the commands that start and stop it.
import { hash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";

export interface ServiceSpec {
  /** The ledger's home. Each home has a service of its own. */
  readonly home: string;
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly log: string;
}

type Words = readonly string[];

export interface ServiceUnit {
  readonly path: string;
  readonly text: string;
  /** It succeeds where the user's service manager answers. */
  readonly probe: Words;
  readonly start: readonly Words[];
  readonly stop: readonly Words[];
}

export function serviceUnit(platform: NodeJS.Platform, spec: ServiceSpec, env: NodeJS.ProcessEnv): ServiceUnit {
  const isUsual = spec.home === join(homedir(), ".evidence-ledger");
  const name = isUsual ? "evidence-ledger" : `evidence-ledger-${hash("sha256", spec.home).slice(0, 8)}`;
  return platform === "darwin" ? launchdAgent(name, spec) : systemdUnit(`${name}.service`, spec, env);
}

function systemdUnit(name: string, { command, env }: ServiceSpec, shell: NodeJS.ProcessEnv): ServiceUnit {
  // systemd reads C escapes in quotes, expands % everywhere, and expands $ in a command's arguments.
  const quoted = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  const words = command.map((word, place) => (place === 0 ? quoted(word) : quoted(word).replaceAll("$", "$$$$")));
  const text = `[Unit]
Description=Evidence Ledger

[Service]
ExecStart=${words.join(" ")}
${Object.entries(env)
  .map((variable) => `Environment=${quoted(variable.join("="))}\n`)
  .join("")}# "ledger down" ends it without a failure, so it then stays down.
Restart=on-failure
RestartSec=2
KillMode=mixed

[Install]
WantedBy=default.target
`;
  const systemctl = (...args: string[]): Words => ["systemctl", "--user", ...args];
  return {
    path: join(shell.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user", name),
    text,
    probe: systemctl("daemon-reload"),
    start: [systemctl("enable", name), systemctl("restart", name)],
    stop: [systemctl("disable", "--now", name)],
  };
}

function launchdAgent(label: string, { command, env, log }: ServiceSpec): ServiceUnit {
  const escaped = (value: string): string => value.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const string = (value: string): string => `<string>${escaped(value)}</string>`;
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key><array>${command.map(string).join("")}</array>
  <key>EnvironmentVariables</key><dict>${Object.entries(env)
    .map(([name, value]) => `<key>${escaped(name)}</key>${string(value)}`)
    .join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key>${string(log)}
</dict>
</plist>
`;
  const [domain, path] = [`gui/${process.getuid?.()}`, join(homedir(), "Library/LaunchAgents", `${label}.plist`)];
  return {
    path,
    text,
    probe: ["launchctl", "print", domain],
    start: [["launchctl", "bootstrap", domain, path]],
    stop: [["launchctl", "bootout", `${domain}/${label}`]],
  };
}
