// The commands that run a hook's script from a client's settings.
import { join } from "node:path";
import type { Home } from "../../infra/home.js";
import { longestWaitSeconds } from "../../ingest/edge/gate/gate.js";
import { faultReply } from "../../ingest/edge/hooks/denial.js";
import { hookFiles, hooksFolder } from "../../ingest/edge/hooks/files.js";
import { quoted } from "../../ingest/edge/shell/quoting.js";
import type { HookTerms } from "../../ledger/state/installs.js";
import type { Handlers } from "./layouts/layout.js";
import type { Assent, HookProvider } from "./provider.js";
import { exitAnswered } from "./script.js";

/** A client runs the call if its hook times out. So the client's timeout must be far longer than the script's own. */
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
  // A managed hook runs for every user of the machine. Other users cannot read this home, so it lets their calls pass.
  const guard =
    terms.scope === "managed" ? `case $(/usr/bin/id -u) in "" | ${process.getuid?.()}) ;; *) exit 0 ;; esac; ` : "";
  const timeouts = {
    ...clientTimeoutSeconds,
    control: Math.min(clientTimeoutSeconds.control, provider.longestTimeoutSeconds ?? Number.POSITIVE_INFINITY),
  };
  // The wait goes in the settings beside the timeout, and not in the script, because a running client keeps its old
  // settings but runs the new script.
  const wait = Math.min(longestWaitSeconds + spareSeconds, timeouts.control - spareSeconds);
  const commands = {
    observe: (assent: Assent | undefined) =>
      `${script} observe >/dev/null 2>&1; ${assent ? printing(assent) : ""}exit 0`,
    control: () =>
      `${script} control${wait > 0 ? ` ${wait}` : ""} 2>/dev/null; [ $? = ${exitAnswered} ] || { ${deny}; }`,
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

/** The text by which we recognise this home's handlers in a settings file. The rest of the install's id follows it. */
export function handlerMark(home: Home): string {
  return quoted(join(hooksFolder(home), "hk_")).slice(0, -1);
}

function printing({ text, onlyIfSet }: Assent): string {
  return `${onlyIfSet ? `[ -z "$${onlyIfSet}" ] || ` : ""}echo ${quoted(text)}; `;
}
