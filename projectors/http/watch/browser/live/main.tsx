// Watch: the live view at the bridge's root.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { LedgerError } from "../../../../../proto/errors.js";
import { Vault } from "../shared/content.js";
import { plural } from "../shared/format.js";
import { useKeys } from "../shared/keys.js";
import { Empty, Notice } from "../shared/marks.js";
import { mount } from "../shared/mount.js";
import { TopBar } from "../shared/top-bar.js";
import { Actions } from "./actions.js";
import { Activity } from "./activity.js";
import { linked, linkedKey, rememberPlace, takeLink } from "./bridge.js";
import { Health } from "./health.js";
import { linkTo, usePlace } from "./place.js";
import { bridgeVault } from "./proving.js";
import { Pulse, useConnection } from "./pulse.js";
import { Sessions } from "./sessions.js";
import { SqlBox } from "./sql-box.js";

const views = [
  { name: "sessions", title: "Sessions", View: Sessions },
  { name: "actions", title: "Actions", View: Actions },
  { name: "activity", title: "Activity", View: Activity },
  { name: "health", title: "Health", View: Health },
  { name: "sql", title: "SQL", View: SqlBox },
] as const;

const shortcuts = [
  ["1 2 3 4 5", "Go to a view"],
  ["p", "Pause or resume"],
] as const;

takeLink();
const isCutOff = linked("lease") !== "" && !linkedKey();

function Watch(): VNode {
  const { view, settings } = usePlace();
  const { beat, error, isBehind } = useConnection();
  const [paused, setPaused] = useState(false);
  const { name, title, View } = views.find((one) => one.name === view) ?? views[0];
  useKeys({
    ...Object.fromEntries(views.map((one, place) => [place + 1, () => location.assign(linkTo(one.name))])),
    p: () => setPaused(!paused),
  });
  useEffect(() => {
    document.title = `${title} · Watch`;
  }, [title]);
  if (isCutOff) return <SignIn title="This link is cut off" />;
  if (error?.status === 401 || error?.status === 403) return <SignIn title={refusalOf(error)} />;
  const [tone, status] = error
    ? ["bad", "Offline"]
    : paused
      ? ["warn", "Paused"]
      : !beat || isBehind
        ? ["warn", "Waiting"]
        : ["good", "Live"];
  return (
    <>
      <TopBar shortcuts={shortcuts}>
        <nav class="views" aria-label="Views">
          {views.map((one) => (
            <a key={one.name} href={linkTo(one.name)} aria-current={one.name === name}>
              {one.title}
            </a>
          ))}
        </nav>
        <button type="button" class="status" title="Pause or resume" onClick={() => setPaused(!paused)}>
          <span class={`dot ${tone}`} /> {status}
          <span class="muted wide">{beat && plural(beat.size, "entry", "entries")}</span>
        </button>
      </TopBar>
      <main>
        {error && (
          <Notice tone="bad">{`${error.message} What is shown may be out of date. This page reconnects by itself.`}</Notice>
        )}
        {beat && (
          <Pulse.Provider value={{ ...beat, paused: paused || error !== undefined }}>
            <Vault.Provider value={bridgeVault(beat)}>
              <View settings={settings} />
            </Vault.Provider>
          </Pulse.Provider>
        )}
      </main>
    </>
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
