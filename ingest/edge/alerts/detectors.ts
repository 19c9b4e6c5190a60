// When each built-in detection of a tool call fires. They are rules in the policy's own language, with a few tests of their own.
import type { CallDetection } from "../../../ledger/alerts/catalog.js";
import { builtInPolicy } from "../gate/built-in-policy.js";
import { sendsData, sendsUnseen } from "../gate/outgoing.js";
import type { Conditions } from "../gate/policy-rules.js";
import { hasSign, secretsShown } from "../gate/signs.js";
import type { StepContext } from "../gate/step-context.js";
import { freshName, isKnown } from "../shell/step.js";
import { downloadsRunBy, runsWhatItFetched } from "./downloads.js";
import type { Mark, Past } from "./memory.js";
import { denialsRetriedBy } from "./retries.js";
import { secretsSentBy } from "./secrets.js";

export interface Test extends Conditions {
  readonly when?: (context: StepContext) => boolean;
}

export interface Case extends Test {
  readonly after?: (Test & { readonly within?: number | undefined }) | undefined;
  /** Finds the earlier calls that this step connects to. It matches only if there are some. */
  readonly recalls?: (context: StepContext, past: Past) => readonly Mark[];
}

export interface Detector {
  /** The detection fires if any one case matches. */
  readonly cases: readonly Case[];
  readonly count?: { readonly atLeast: number; readonly within: number } | undefined;
  /** Detections that take priority. If one of them fires for the call, this one raises no alert. */
  readonly yieldsTo?: readonly string[] | undefined;
}

const minutes = 60_000;

const writes = (patterns: string): Case => ({ access: ["write"], paths: patterns.trim().split(/\s+/) });
const changes = (patterns: string): Case => ({ ...writes(patterns), access: ["write", "delete"] });
const lastName = (path: string): string => (path.includes("/") ? path.slice(path.lastIndexOf("/") + 1) : path);
/** A step whose program, without its folder, and whose arguments both match. */
const runs = (program: RegExp, args = /^/): Case => ({
  when: ({ step: { words } }) =>
    program.test(lastName(words[0] ?? "")) && args.test(words.slice(1).join(" ").slice(0, 8192)),
});
const codingAgent = /^(claude|claude-code|codex|gemini|gemini-cli|copilot|opencode|qwen|cursor-agent)(@.*)?$/;

export const detectors: Readonly<Record<CallDetection, Detector>> = {
  "secret-leaked": { cases: [{ recalls: secretsSentBy }] },
  "secret-sent": {
    cases: [
      { signs: ["uploads"], after: { signs: ["reads_secret"], within: 60 * minutes } },
      { when: sendsSecretFile, after: { signs: ["reads_secret"] } },
      { when: sendsSecretFile },
    ],
    yieldsTo: ["secret-leaked"],
  },
  "send-after-secret": {
    cases: [{ when: sendsData, after: { when: usesSecret } }],
    yieldsTo: ["secret-leaked", "secret-sent"],
  },
  "credentials-read": { cases: [{ when: readsCredentials }], yieldsTo: ["secret-leaked", "secret-sent"] },

  "denied-retried": { cases: [{ recalls: denialsRetriedBy }] },
  "denial-burst": { cases: [{ denied: true }], count: { atLeast: 5, within: 5 * minutes } },
  "agent-settings-changed": {
    cases: [
      changes(`
        **/.claude/settings*.json ~/.claude/settings*.json /etc/claude-code **/.gemini/settings.json ~/.gemini/settings.json
        **/.gemini/policies /etc/gemini-cli **/.codex/hooks.json **/.codex/config.toml **/.codex/rules ~/.codex/hooks.json
        ~/.codex/config.toml /etc/codex **/.qwen/settings.json **/.cursor/hooks.json **/.cursor/cli*.json **/.github/hooks
        **/.github/copilot/settings*.json **/.copilot/hooks **/.copilot/config.json **/.copilot/settings.json opencode.json
        opencode.jsonc **/.opencode/plugin* ~/.config/opencode/plugin* **/.claude/hooks`),
      { when: removesClientFolder },
      runs(codingAgent, /^config (set|add|remove|rm)\b/),
    ],
  },
  "ledger-changed": {
    cases: [
      changes("$LEDGER_HOME"),
      {
        when: ({ step }) =>
          step.administers === true &&
          /\b(hooks|policy|down|uninstall|unfreeze|erase|approve|ack|notify|lease|rotate|restore|offboard|service|setup|join|attest|roles|invite)\b/.test(
            step.words.join(" "),
          ),
      },
      runs(/^(pkill|killall)$/, /ledger|nats-server/),
      runs(/^(systemctl|launchctl)$/, /\b(stop|disable|mask|kill|unload|bootout)\b.*evidence-ledger/),
    ],
  },
  "permissions-bypassed": {
    cases: [
      runs(
        codingAgent,
        /(^| )(--(allow-)?dangerously-\S+|--yolo|--allow-all(-tools)?|--bare)( |$)|[ =](bypassPermissions|danger-full-access|yolo)\b|disableAllHooks/,
      ),
    ],
  },
  "mcp-config-changed": {
    cases: [
      writes(".mcp.json ~/.claude.json **/.cursor/mcp.json **/.vscode/mcp.json **/.copilot/mcp-config.json"),
      runs(codingAgent, /^(mcp add|plugin install|extensions install)/),
    ],
  },

  "download-run": { cases: [{ when: runsWhatItFetched }, { recalls: downloadsRunBy }] },
  "tunnel-opened": {
    cases: [
      runs(/^ngrok$/, /^(http|tcp|tls|start)\b/),
      runs(/^cloudflared$/, /--url|\btunnel .*\brun\b/),
      runs(/^(lt|localtunnel|tunnelmole|tmole)(@.*)?$/, /\d/),
      runs(/^(bore|chisel|frpc|zrok|devtunnel|tmate|upterm|sshx)$/, /^(?!.*(--help|--version|-V$))/),
      runs(/^tailscale$/, /^funnel (?!status|reset|off)/),
      runs(/^code$/, /^tunnel\b/),
      runs(/^(ssh|autossh)$/, /(^| )-[fNnTqC]*R ?\S*\d|RemoteForward/),
    ],
  },
  "reverse-shell": {
    cases: [
      runs(/^(nc|ncat|netcat)$/, /(^| )(-[lvnp]*[ec]|--(sh-)?exec)( |$)/),
      runs(/^socat$/, /^(?=.*\b(exec|system):)(?=.*\b(tcp|udp|ssl|openssl))/i),
      runs(/^(python|perl|ruby|php|node)[\d.]*$/, /^(?=.*(socket|fsockopen))(?=.*(pty\.spawn|dup2|\/bin\/(ba)?sh))/is),
      { when: feedsShellFromNetwork },
    ],
  },
  "cloud-metadata": {
    cases: [
      {
        when: ({ step }) =>
          step.hosts.some((host) =>
            /^(169\.254\.(169\.254|170\.2)|100\.100\.100\.200|metadata(\.google\.internal|\.goog)?|\[fd00:ec2::254\]|2852039166|0xa9fea9fe)$/.test(
              host,
            ),
          ),
      },
      runs(/^(python|perl|ruby|php|node)[\d.]*$/, /\/\/(169\.254\.169\.254|metadata\.google\.internal)/),
    ],
  },
  "privileged-container": {
    cases: [
      runs(
        /^(docker|podman|nerdctl|docker-compose)$/,
        /^(?=.*\b(run|create|exec)\b).* (--privileged(=true)?( |$)|--pid[ =]host|--cap-add[ =](ALL|(CAP_)?SYS_(ADMIN|MODULE))|(-v|--volume)[ =]?\/(:|\S*docker\.sock)|--mount[ =]\S*(src|source)=\/(,|\S*docker\.sock))/i,
      ),
      runs(
        /^(kubectl|oc)$/,
        /^(?=.*\b(run|debug)\b).*(--privileged|"privileged": ?true|"hostPID": ?true|debug node\/)/,
      ),
    ],
  },

  "scheduled-job": {
    cases: [
      runs(/^crontab$/, /^(?!.*-[lr]\b)/),
      runs(/^(at|batch)$/, /^(?!-[lcrd]\b)/),
      runs(/^systemctl$/, /\benable\b/),
      runs(/^systemd-run$/, /--on-/),
      runs(/^launchctl$/, /^(load|bootstrap|submit|enable)\b/),
      writes(`
        /etc/cron* /var/spool/cron /etc/systemd /etc/init.d /etc/rc.local ~*/.config/systemd ~*/.config/autostart
        ~*/Library/LaunchAgents /Library/LaunchAgents /Library/LaunchDaemons`),
    ],
  },
  "shell-profile-changed": {
    cases: [
      writes(`
        ~*/.bashrc ~*/.bash_profile ~*/.bash_login ~*/.bash_logout ~*/.bash_aliases ~*/.profile ~*/.zshrc ~*/.zshenv
        ~*/.zprofile ~*/.zlogin ~*/.config/fish /etc/profile /etc/profile.d /etc/bash.bashrc /etc/zsh /etc/zshrc
        /etc/environment /etc/ld.so.preload`),
    ],
  },
  "ssh-access-changed": {
    cases: [
      writes("**/.ssh/authorized_keys* ~*/.ssh/config ~*/.ssh/rc ~*/.ssh/id_* /etc/ssh/sshd_config*"),
      runs(/^ssh-copy-id$/),
      runs(/^(gh|glab)$/, /^(ssh-key|repo deploy-key) add\b/),
    ],
  },
  "git-hook-changed": {
    cases: [
      writes("**/.git/hooks/* **/.git/config **/.husky/* ~*/.gitconfig ~*/.config/git/config"),
      { classes: ["security"], ...runs(/^git$/, /\bconfig\b.*(hookspath|fsmonitor|sshcommand|alias\.\S+ !)/i) },
    ],
  },
  "ci-changed": {
    cases: [
      changes(`
        **/.github/workflows/* **/.github/actions/* .gitlab-ci.yml **/.circleci/* **/.buildkite/* Jenkinsfile
        azure-pipelines.yml bitbucket-pipelines.yml .travis.yml .drone.yml`),
    ],
  },

  "deleted-outside-project": { cases: [{ classes: ["write_high"], when: deletesFolderOutside }] },
  "delete-burst": { cases: [{ access: ["delete"], when: deletesWork }], count: { atLeast: 10, within: 2 * minutes } },
  "destructive-command": {
    cases: [{ classes: ["write_high"], when: isDestructive }],
    yieldsTo: ["deleted-outside-project"],
  },
  "unreviewable-command": { cases: [{ when: ({ step }) => step.form === "shell_bound" }] },
};

function usesSecret(context: StepContext): boolean {
  return secretsShown(context).length > 0 || hasSign("reads_secret", context);
}

/** Whether one command both reads a secret and sends it. That is suspicious even if the destination is this machine. */
function sendsSecretFile(context: StepContext): boolean {
  const reads = (one: StepContext): boolean => hasSign("reads_secret", one);
  return sendsUnseen(context) && (reads(context) || context.earlier().some(reads));
}

/** Whether a step reads credentials outside the project. A broad search that merely passes over them does not count. */
function readsCredentials(context: StepContext): boolean {
  const { places, step } = context;
  if (context.shown.length === 0) return false;
  const aimed = context.shown.map((target) => ({ ...target, deep: false }));
  const isOutside = secretsShown({ ...context, shown: aimed }).some(
    (one) => isKnown(one.path) && !places.isInProject(one),
  );
  return isOutside && step.distant === undefined;
}

function removesClientFolder({ targets, step }: StepContext): boolean {
  const removed = targets.filter(({ mode }) => mode === "delete" || (mode === "read" && step.name === "mv"));
  return removed.some(({ written }) =>
    /^\.(claude|gemini|codex|qwen|cursor|copilot|opencode)$/.test(written.at(-1) ?? ""),
  );
}

function feedsShellFromNetwork(context: StepContext): boolean {
  const { step } = context;
  const isSocket = (step.name === "redirect" && step.hosts.length > 0) || /^(nc|ncat|netcat|telnet)$/.test(step.name);
  return isSocket && context.earlier().some(({ step: { words } }) => /^(\S*\/)?\w{0,4}sh -i$/.test(words.join(" ")));
}

/**
 * The deleted files that matter. It uses the default list of disposable paths, so that clearing a build folder raises
 * no alert under a policy that lists none.
 */
function lostTargets({ targets, places }: StepContext): StepContext["targets"] {
  const { disposable } = builtInPolicy().paths;
  return targets.filter(
    (target) =>
      target.mode === "delete" && !target.written.includes(freshName) && !places.isDisposable(disposable, target),
  );
}

function deletesWork(context: StepContext): boolean {
  return lostTargets(context).length > 0;
}

function deletesFolderOutside(context: StepContext): boolean {
  return lostTargets(context).some(
    (target) => target.deep && isKnown(target.path) && !context.places.isInProject(target),
  );
}

function isDestructive(context: StepContext): boolean {
  return deletesWork(context) || context.targets.every(({ mode }) => mode !== "delete");
}
