// The handler's shell script, and the commands that run it from a provider's settings.
import { basename, join } from "node:path";
import type { Home } from "../../infra/home.js";
import { longestWaitSeconds } from "../../ingest/edge/gate/gate.js";
import { faultReply, heldReply } from "../../ingest/edge/hooks/denial.js";
import { hookFiles, hooksFolder } from "../../ingest/edge/hooks/files.js";
import { quoted } from "../../ingest/edge/shell/quoting.js";
import type { HookTerms } from "../../ledger/state/installs.js";
import type { Handlers } from "./layouts/layout.js";
import type { HookProvider } from "./provider.js";
import type { Sender } from "./senders.js";

/** The script's exit code once it has answered. Even 0 could come from a script that was emptied. */
const answered = 42;
const held = 43;
/** How often, a second apart, a held call tries a ledger that is restarting. */
const restartTries = 20;
/** What is left of a hook whose lines could not be taken out of its settings. It objects to nothing. */
export const retiredScript = `#!/bin/sh\n# "ledger uninstall" switched this hook off.\ncat >/dev/null\nexit ${answered}\n`;
/** A client that times a hook out runs the call, so its limit lies far past the script's own. */
const clientTimeoutSeconds = { observe: 5, control: 2 * longestWaitSeconds };
/** The script's last try can take half a minute. */
const spareSeconds = 60;

/** Only the event before a tool is gated. A fault in any other must not disturb the agent. */
export function handlersFor(
  home: Home,
  provider: HookProvider,
  terms: Pick<HookTerms, "id" | "mode"> & Partial<Pick<HookTerms, "scope">>,
): Handlers {
  const script = `/bin/sh ${quoted(hookFiles(home, terms.id).script)}`;
  const marker = `${quoted(join(home.spool, terms.id))}.$$.denied`;
  const deny = `echo ${quoted(faultReply("handler_failed").message)} >&2; true 2>/dev/null >${marker}; exit 2`;
  // Another user cannot read this home, and must not be denied for that.
  const guard =
    terms.scope === "managed" ? `case $(/usr/bin/id -u) in "" | ${process.getuid?.()}) ;; *) exit 0 ;; esac; ` : "";
  const timeouts = {
    ...clientTimeoutSeconds,
    control: Math.min(clientTimeoutSeconds.control, provider.longestTimeoutSeconds ?? Number.POSITIVE_INFINITY),
  };
  // A running client keeps its old timeout with a new script, so how long the script may wait stands beside the timeout.
  const wait = Math.min(longestWaitSeconds + spareSeconds, timeouts.control - spareSeconds);
  const commands = {
    observe: (assent: string | undefined) => `${script} observe >/dev/null 2>&1; ${assent ? `${assent}; ` : ""}exit 0`,
    control: () => `${script} control${wait > 0 ? ` ${wait}` : ""} 2>/dev/null; [ $? = ${answered} ] || { ${deny}; }`,
  };
  const routes = { observe: "/hooks/observe", control: `/hooks/control?left=${Math.max(wait, 0)}` };
  return Object.fromEntries(
    provider.events.map((event) => {
      const mode = event === provider.gateEvent && terms.mode === "control" ? "control" : "observe";
      const command = guard + commands[mode](provider.assent?.(event));
      const direct = { socket: home.ingestSocket, route: routes[mode], lease: hookFiles(home, terms.id).lease };
      return [
        event,
        provider.handler({ event, command, timeoutSeconds: timeouts[mode], isGated: mode === "control", direct }),
      ];
    }),
  );
}

/** What every command of this home's handlers holds, just before the rest of its install's id. */
export function handlerMark(home: Home): string {
  return quoted(join(hooksFolder(home), "hk_")).slice(0, -1);
}

export interface Programs {
  readonly node: string;
  readonly sender: Sender | undefined;
}

export function handlerScript(home: Home, provider: HookProvider, id: string, programs: Programs): string {
  const files = hookFiles(home, id);
  return `#!/bin/sh
# Evidence Ledger's hook handler, version 1. "ledger hooks install" wrote it, and the log holds its digest.
# The payload stays in memory: it goes to the home's socket, or to the fallback, which spools its digests.
mode=$1
left=\${2-}
sender=${quoted(programs.sender?.program ?? "")}
lease=${quoted(files.lease)}
node=${quoted(programs.node)}
started_in=${provider.startVariable ? `\${${provider.startVariable}-}` : ""}
case $started_in in *[[:cntrl:]]*) started_in= ;; esac
run=\${LEDGER_SESSION-}
case $run in *[[:cntrl:]]*) run= ;; esac
users_path=$PATH
PATH=/usr/bin:/bin:$PATH
unset payload answer
payload=$(cat)

# Seconds: how long the ledger may take, then the fallback after a slow ledger, or after one that is down.
if [ "$mode" = control ]; then set -- 5 8 25; else set -- 1 0.6 1.5; fi

# A socket's path may be only about 100 bytes, so it is given from its own folder.
socket=${basename(home.ingestSocket)}
seconds=$1
ends=
misses=0
# A call that waits for its approval is "held", and asked about again until the ledger decides or our own time is up.
while :; do
  [ -z "$left" ] || mode="control?left=$left"
  status=127
  answer=
  if [ -x "$sender" ] && cd ${quoted(home.run)}; then
    answer=$(printf %s "$payload" | "$sender" ${programs.sender?.arguments ?? ""})
    status=$?
  fi
  case $status:$answer in
  0:*200)
    printf %s "\${answer%200}"
    exit ${answered}
    ;;
  0:${heldReply}202) misses=0 ;;
  127:* | 0:*4??) misses=${restartTries} ;;
  *) [ -n "$ends" ] && misses=$((misses + 1)) && sleep 1 || misses=${restartTries} ;;
  esac

  if [ $misses -ge ${restartTries} ]; then
    [ -x "$node" ] || node=node
    case $status in 7 | 26 | 127) patience=$3 ;; *) patience=$2 ;; esac
    unset NODE_OPTIONS
    # Whichever prints a line first ends the wait. A fallback that is slow finishes in the background.
    {
      (
        printf %s "$payload" |
          PATH=$users_path "$node" ${quoted(files.fallback)} "$mode" $$ $status "\${answer##*[!0-9]}" "$started_in" "$run"
        echo
      ) &
      (
        sleep "$patience"
        echo
      ) &
    } 2>/dev/null | {
      IFS= read -r line
      case $line in
      reply:${heldReply}) exit ${held} ;;
      reply:*)
        printf %s "\${line#reply:}"
        exit ${answered}
        ;;
      esac
    }
    status=$?
    [ $status = ${held} ] || exit $status
  fi

  now=$(date +%s)
  : "\${ends:=$((now + left))}"
  left=$((ends - now))
  [ $left -gt 0 ] || exit 1
done
`;
}
