// The offline page. It verifies the bundle that it carries, or one that the reader drops on it.
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../../proto/errors.js";
import { timeZone, visible } from "../shared/format.js";
import { Notice } from "../shared/marks.js";
import { mount } from "../shared/mount.js";
import { TopBar } from "../shared/top-bar.js";
import { KeyConfirmed } from "../shared/trust.js";
import { Contents } from "./contents.js";
import { embeddedBundle } from "./embedded.js";
import { Examiner } from "./examiner.js";
import { KeyForm } from "./key-form.js";
import type { Examined, Trust } from "./messages.js";
import { Banner, Outcome } from "./outcome.js";

type Check = { progress: number } | { problem: string } | (Examined & { examiner: Examiner });

function Page(): VNode {
  const [file, setFile] = useState<Blob | "none" | "damaged">();
  const [trust, setTrust] = useState<Trust>({ key: "", witnesses: [] });
  const check = useCheck(file, trust);
  const picker = useRef<HTMLInputElement>(null);
  const take = (files: FileList | null | undefined): unknown => files?.[0] && setFile(files[0]);
  useEffect(() => {
    void embeddedBundle().then(setFile);
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      // Text may be dropped on the key's field.
      if (event.dataTransfer?.files.length) event.preventDefault();
      take(event.dataTransfer?.files);
    });
  }, []);
  const choose = (label: string, style?: string): VNode => (
    <button type="button" class={style} onClick={() => picker.current?.click()}>
      {label}
    </button>
  );
  return (
    <KeyConfirmed.Provider value={trust.key !== ""}>
      <TopBar>
        <span class="file muted">{file instanceof File && visible(file.name)}</span>
        {file !== "none" && choose("Check another file")}
      </TopBar>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          take(currentTarget.files);
          // A browser reports no change when a file of the same name is chosen again.
          currentTarget.value = "";
        }}
      />
      <main>
        <div class="verdict-and-key">
          {file === "none" ? (
            <section class="drop">
              <h1>Drop a bundle here</h1>
              <p class="muted">
                Or a page that someone exported: only its evidence is read, and none of its code is run. The check
                happens in this browser, and nothing leaves it.
              </p>
              {choose("Choose a file", "primary")}
            </section>
          ) : (
            <Status check={check} hasKey={trust.key !== ""} />
          )}
          <KeyForm signer={"report" in check ? check.report.key : undefined} trust={trust} onChange={setTrust} />
        </div>
        {"report" in check && check.report.question && (
          <p class="muted zone">Times are in this browser's time zone, {timeZone}, unless they end in Z for UTC.</p>
        )}
        {"report" in check && <Contents {...check} />}
        {file instanceof Blob && !(file instanceof File) && (
          <Notice tone="quiet">
            Whoever sent this page could have changed its code. To rule that out, drop it on your own copy of{" "}
            <code>dist/verifier.html</code> from the <code>evidence-ledger</code> package.
          </Notice>
        )}
      </main>
    </KeyConfirmed.Provider>
  );
}

function Status({ check, hasKey }: { check: Check; hasKey: boolean }): VNode {
  if ("report" in check) return <Outcome {...check} hasKey={hasKey} />;
  return "problem" in check ? (
    <Banner tone="bad" title="Could not be checked">
      <Notice tone="bad">{check.problem}</Notice>
    </Banner>
  ) : (
    <Banner tone="quiet" icon="shield" title="Checking…">
      <progress value={check.progress} aria-label="Checking" />
    </Banner>
  );
}

/** A result belongs to one file and one key, and is never shown beside others. */
function useCheck(file: Blob | "none" | "damaged" | undefined, trust: Trust): Check {
  const job = useMemo(() => ({ file, trust }), [file, trust]);
  const [latest, setLatest] = useState<{ job: object; check: Check }>();
  useEffect(() => {
    if (!(file instanceof Blob)) return undefined;
    const show = (check: Check): void => setLatest({ job, check });
    let finished = false;
    const examiner = new Examiner((progress) => finished || show({ progress }));
    void examiner
      .ask("verify", { file, ...trust })
      .then(
        (examined) => ({ ...examined, examiner }),
        (error: unknown) => ({ problem: messageOf(error) }),
      )
      .then((check) => {
        finished = true;
        show(check);
      });
    return () => examiner.close();
  }, [job]);
  if (file === "damaged")
    return { problem: "This file is damaged: the evidence in it cannot be found. Ask for a new copy." };
  return latest?.job === job ? latest.check : { progress: 0 };
}

mount(<Page />);
