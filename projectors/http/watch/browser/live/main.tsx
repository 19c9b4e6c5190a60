// Watch: the live view at the bridge's root.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { LedgerError } from "../../../../../proto/errors.js";
import { Vault } from "../shared/content.js";
import { plural } from "../shared/format.js";
import { useKeys } from "../shared/keys.js";
import { Machines } from "../shared/machines.js";
import { Empty, Notice } from "../shared/marks.js";
import { mount } from "../shared/mount.js";
import { TopBar } from "../shared/top-bar.js";
import { Actions } from "./actions.js";
import { Activity } from "./activity.js";
import { linked, linkedKey, rememberPlace, takeLink } from "./bridge.js";
import { Fleet, useFleet } from "./fleet.js";
import { Health } from "./health.js";
import { linkTo, type Place, usePlace } from "./place.js";
import { bridgeVault } from "./proving.js";
import { type Connection, noBeat, Pulse, useConnection } from "./pulse.js";
import { Sessions } from "./sessions.js";
import { SqlBox } from "./sql-box.js";

const views = [
  { name: "sessions", title: "Sessions", View: Sessions },
  { name: "actions", title: "Actions", View: Actions },
  { name: "activity", title: "Activity", View: Activity },
  { name: "health", title: "Health", View: Health },
  { name: "sql", title: "SQL", View: SqlBox },
] as const;

const fleetView = { name: "fleet", title: "Fleet", View: Fleet } as const;

takeLink();
const isCutOff = linked("lease") !== "" && !linkedKey();

function Watch(): VNode {
  const place = usePlace();
  const connection = useConnection();
  const [paused, setPaused] = useState(false);
  const { beat = noBeat, error } = connection;
  if (isCutOff) return <SignIn title="This link is cut off" />;
  if (error?.status === 401 || error?.status === 403) return <SignIn title={refusalOf(error)} />;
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
  const shown = machines.length > 0 || view === "fleet" ? [...views, fleetView] : views;
  const { name, title, View } = shown.find((one) => one.name === view) ?? views[0];
  useKeys({
    ...Object.fromEntries(shown.map((one, place) => [place + 1, () => location.assign(linkTo(one.name))])),
    p: onPause,
  });
  useEffect(() => {
    document.title = `${title} · Watch`;
  }, [title]);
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
      </TopBar>
      <main>
        {error && (
          <Notice tone="bad">{`${error.message} What is shown may be out of date. This page reconnects by itself.`}</Notice>
        )}
        {beat && <View settings={settings} />}
      </main>
    </Machines.Provider>
  );
}

function refusalOf({ code }: LedgerError): string {
  if (!linked("lease")) return "Sign in to Watch";
  if (code === "lease_expired") return "This link has expired";
  return code === "lease_revoked" ? "This link was revoked" : "This link does not open this ledger";
}

function SignIn({ title }: { title: string }): VNode {
  useLayoutEffect(rememberPlace);
  return (
    <>
      <TopBar />
      <main class="sign-in">
        <div class="card">
          <Empty title={title} command="ledger watch">
            Run this where the ledger lives, and open the whole link that it prints.
          </Empty>
        </div>
      </main>
    </>
  );
}

mount(<Watch />);
