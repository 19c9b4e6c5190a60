// Watch: the live view at the bridge's root.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Who } from "../../../../../ledger/sign-in/protocol.js";
import { Approvers } from "../shared/approvers.js";
import { Vault } from "../shared/content.js";
import { plural } from "../shared/format.js";
import { useKeys } from "../shared/keys.js";
import { Machines } from "../shared/machines.js";
import { Notice } from "../shared/marks.js";
import { mount } from "../shared/mount.js";
import { TopBar } from "../shared/top-bar.js";
import { Actions } from "./actions.js";
import { Activity } from "./activity.js";
import { Alerts, FailingDestinations, useHasOpenAlerts } from "./alerts.js";
import { Approvals, useApprovalCounts } from "./approvals.js";
import { get, linked, linkedKey, takeLink } from "./bridge.js";
import { Fleet, useFleet } from "./fleet.js";
import { Health } from "./health.js";
import { linkTo, type Place, usePlace } from "./place.js";
import { bridgeVault } from "./proving.js";
import { type Connection, noBeat, Pulse, useConnection, useLive } from "./pulse.js";
import { Sessions } from "./sessions.js";
import { Account, SignIn, Terminal, titleOf } from "./sign-in.js";
import { SqlBox } from "./sql-box.js";
import { SignedIn, useAsked } from "./who.js";

const views = [
  { name: "sessions", title: "Sessions", View: Sessions },
  { name: "alerts", title: "Alerts", View: Alerts },
  { name: "actions", title: "Actions", View: Actions },
  { name: "activity", title: "Activity", View: Activity },
  { name: "health", title: "Health", View: Health },
  { name: "sql", title: "SQL", View: SqlBox },
] as const;

const fleetView = { name: "fleet", title: "Fleet", View: Fleet } as const;
const approvalsView = { name: "approvals", title: "Approvals", View: Approvals } as const;
const terminalView = { name: "terminal", title: "Sign in a terminal", View: Terminal } as const;

takeLink();
const isCutOff = linked("lease") !== "" && !linkedKey();

function Watch(): VNode {
  const place = usePlace();
  const connection = useConnection();
  const [paused, setPaused] = useState(false);
  const { beat = noBeat, error } = connection;
  if (isCutOff) return <SignIn title="This link is cut off" />;
  if (error?.status === 401 || error?.status === 403) return <SignIn title={titleOf(error)} />;
  return (
    <Pulse.Provider value={{ ...beat, paused: paused || error !== undefined }}>
      <Vault.Provider value={bridgeVault(beat)}>
        <Views {...place} {...connection} paused={paused} onPause={() => setPaused(!paused)} />
      </Vault.Provider>
    </Pulse.Provider>
  );
}

function Views({
  view,
  settings,
  beat,
  error,
  isBehind,
  paused,
  onPause,
}: Place & Connection & { paused: boolean; onPause(): void }): VNode {
  const machines = useFleet(15_000).data?.machines ?? [];
  const who = useAsked<Who>(beat?.isSignIn ? "/sign-in/who" : undefined);
  const { pending = 0, total = 0 } = useApprovalCounts().data ?? {};
  const approvers = useLive<Record<string, string>>(`${total > 0}`, 5000, async (signal) =>
    total > 0 ? get("/watch/approvers", signal) : {},
  );
  const hasOpenAlerts = useHasOpenAlerts();
  const shown = [
    ...views,
    ...(machines.length > 0 || view === "fleet" ? [fleetView] : []),
    ...(total > 0 || view === "approvals" || beat?.scopes.includes("approvals:decide") ? [approvalsView] : []),
  ];
  const { name, title, View } = [...shown, terminalView].find((one) => one.name === view) ?? views[0];
  useKeys({
    ...Object.fromEntries(shown.map((one, place) => [place + 1, () => location.assign(linkTo(one.name))])),
    p: onPause,
  });
  useEffect(() => {
    document.title = `${pending > 0 ? `(${pending}) ` : ""}${title} · Watch`;
  }, [title, pending]);
  const shortcuts = [
    [shown.map((_, place) => place + 1).join(" "), "Go to a view"],
    ["p", "Pause or resume"],
  ] as const;
  const status = error ? "Offline" : paused ? "Paused" : !beat || isBehind ? "Waiting" : "Live";
  const troubled = machines.filter(({ state }) => state === "attention").length;
  return (
    <Machines.Provider value={machines}>
      <TopBar shortcuts={shortcuts}>
        <nav class="views" aria-label="Views">
          {shown.map((one) => (
            <a key={one.name} href={linkTo(one.name)} aria-current={one.name === name}>
              {one.title}
              {one.name === "alerts" && hasOpenAlerts && <span class="dot bad" title="Alerts are open" />}
              {one === approvalsView && pending > 0 && <span class="count">{pending}</span>}
              {one === fleetView && troubled > 0 && (
                <span class="dot bad" title={`${plural(troubled, "machine needs", "machines need")} attention`} />
              )}
            </a>
          ))}
        </nav>
        <button type="button" class="status" title="Pause or resume" onClick={onPause}>
          <span class={`dot ${error ? "bad" : status === "Live" ? "good" : "warn"}`} /> {status}
          <span class="muted wide">{beat && plural(beat.size, "entry", "entries")}</span>
        </button>
        {who && <Account {...who} />}
      </TopBar>
      <main>
        {error && (
          <Notice tone="bad">{`${error.message} What is shown may be out of date. This page reconnects by itself.`}</Notice>
        )}
        {beat && <FailingDestinations />}
        <SignedIn.Provider value={who}>
          <Approvers.Provider value={approvers.data ?? {}}>{beat && <View settings={settings} />}</Approvers.Provider>
        </SignedIn.Provider>
      </main>
    </Machines.Provider>
  );
}

mount(<Watch />);
