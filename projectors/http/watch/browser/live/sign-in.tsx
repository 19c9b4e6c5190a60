// Signing in and out, and signing a terminal in.
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Who } from "../../../../../ledger/sign-in/protocol.js";
import { type LedgerError, messageOf } from "../../../../../proto/errors.js";
import { moment, visible } from "../shared/format.js";
import { Card, Empty, Icon, Notice } from "../shared/marks.js";
import { TopBar } from "../shared/top-bar.js";
import { call, forgetLink, isKept, keepLink, linked, rememberPlace, takeRefusal } from "./bridge.js";
import { useAsked, useWho } from "./who.js";

const refusal = takeRefusal();

export function titleOf({ code, message }: LedgerError): string {
  if (!linked("lease")) return "Sign in to Watch";
  if (message.startsWith("your sign-in")) return "Your sign-in has ended";
  if (code === "lease_expired") return "This link has expired";
  return code === "lease_revoked" ? "This link was revoked" : "This link does not open this ledger";
}

export function SignIn({ title }: { title: string }): VNode {
  useLayoutEffect(rememberPlace);
  const provider = useProvider();
  const where = location.protocol === "https:" ? "on your joined machine" : "where the ledger lives";
  return (
    <>
      <TopBar />
      <main class="sign-in">
        {refusal && <Notice tone="bad">{`You were not signed in: ${refusal}`}</Notice>}
        <div class="card">
          {provider && (
            <div class="empty">
              <h3>{title}</h3>
              <ProviderLink href={provider} />
            </div>
          )}
          <Empty title={provider ? "Or use a link" : title} command="ledger watch">
            Run this {where}, and open the whole link that it prints.
          </Empty>
        </div>
      </main>
    </>
  );
}

/** For a reader who has a plain link, and wants to act. */
export function SignInWays({ command }: { command: string }): VNode {
  const provider = useProvider();
  if (provider) return <ProviderLink href={provider} />;
  return (
    <p class="muted">
      For a link that signs you in, run <code>{command}</code>
    </p>
  );
}

function useProvider(): string | undefined {
  return useAsked<{ oidc?: string }>("/sign-in/methods")?.oidc;
}

function ProviderLink({ href }: { href: string }): VNode {
  return (
    <a class="button" href={href} onClick={rememberPlace}>
      Sign in with your organisation
    </a>
  );
}

export function Account({ person, personId, roles, expiresAt }: Who): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [problem, setProblem] = useState<string>();
  const signOut = (): Promise<void> =>
    call("/sign-out", undefined, {}).then(forgetLink, (error: unknown) => setProblem(messageOf(error)));
  return (
    <>
      <button type="button" class="bare account" aria-label="Your sign-in" onClick={() => dialog.current?.showModal()}>
        <Icon name="person" /> <bdi class="wide">{visible(person ?? personId)}</bdi>
      </button>
      <dialog ref={dialog} class="own" aria-label="Your sign-in">
        <h2>{visible(person ?? personId)}</h2>
        <p class="muted">{`Signed in as ${roles.join(" and ")}, until ${moment(expiresAt)}.`}</p>
        <label>
          <input
            type="checkbox"
            defaultChecked={isKept()}
            onChange={(event) => keepLink(event.currentTarget.checked)}
          />{" "}
          Stay signed in on this device, in every tab. Choose this only where no agent runs, as on a phone.
        </label>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <p>
          <button type="button" onClick={signOut}>
            Sign out
          </button>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </p>
      </dialog>
    </>
  );
}

/** The code is typed, and never comes in the link, so that following a link signs nothing in. */
export function Terminal(): VNode {
  const who = useWho();
  const [code, setCode] = useState("");
  const [{ isDone, problem }, setState] = useState<{ isDone?: boolean; problem?: string }>({});
  const confirm = (event: Event): void => {
    event.preventDefault();
    call("/sign-in/terminal", undefined, { code }).then(
      () => setState({ isDone: true }),
      (error: unknown) => setState({ problem: messageOf(error) }),
    );
  };
  return (
    <div class="approvals">
      <Card title="Sign in a terminal">
        <form class="padded terminal" onSubmit={confirm}>
          {isDone ? (
            <Notice tone="good">Your terminal is signed in. You can close this page.</Notice>
          ) : (
            <>
              <p>
                Enter the code that <code>ledger</code> has just shown you. Whatever asked for it may then act as{" "}
                <b>{visible(who?.person ?? "you")}</b>, so never enter a code that an agent gave you.
              </p>
              <input
                aria-label="Code"
                placeholder="XXXX-XXXX"
                autocomplete="off"
                autocapitalize="characters"
                value={code}
                onInput={(event) => setCode(event.currentTarget.value)}
              />
              <button type="submit" class="primary">
                Sign it in
              </button>
              {problem && <Notice tone="bad">{`That did not work: ${problem}`}</Notice>}
            </>
          )}
        </form>
      </Card>
    </div>
  );
}
