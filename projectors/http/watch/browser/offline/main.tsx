// The offline page. It verifies the bundle that it carries, or one that the reader drops on it.
import { render, type VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../../proto/errors.js";
import { visible } from "../shared/format.js";
import { Notice } from "../shared/marks.js";
import { TopBar } from "../shared/top-bar.js";
import { Contents } from "./contents.js";
import { embeddedBundle } from "./embedded.js";
import { Examiner } from "./examiner.js";
import { KeyForm } from "./key-form.js";
import type { Examined, Trust } from "./messages.js";
import { Banner, Outcome } from "./outcome.js";

type Check = { progress: number } | { problem: string } | (Examined & { examiner: Examiner });

function Page(): VNode {
  const [file, setFile] = useState<Blob | "none">();
  const [trust, setTrust] = useState<Trust>({ key: "", witnesses: [] });
  const check = useCheck(file, trust);
  const picker = useRef<HTMLInputElement>(null);
  const take = (files: FileList | null | undefined): unknown => files?.[0] && setFile(files[0]);
  useEffect(() => {
    void embeddedBundle().then((bundle) => setFile(bundle ?? "none"));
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
    <>
      <TopBar>
        <span class="file muted">{file instanceof File && visible(file.name)}</span>
        {file !== "none" && choose("Check another file")}
      </TopBar>
      <input ref={picker} type="file" hidden onChange={(event) => take(event.currentTarget.files)} />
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
        {"report" in check && <Contents {...check} />}
        {file instanceof Blob && !(file instanceof File) && (
          <Notice tone="quiet">
            Whoever sent this page could have changed its code. To rule that out, drop it on your own copy of{" "}
            <code>dist/verifier.html</code> from the <code>evidence-ledger</code> package.
          </Notice>
        )}
      </main>
    </>
  );
}

function Status({ check, hasKey }: { check: Check; hasKey: boolean }): VNode {
  if ("report" in check) return <Outcome report={check.report} hasKey={hasKey} />;
  return "problem" in check ? (
    <Banner tone="bad" title="Not verified">
      <Notice tone="bad">{visible(check.problem)}</Notice>
    </Banner>
  ) : (
    <Banner tone="quiet" icon="shield" title="Checking…">
      <progress value={check.progress} aria-label="Checking" />
    </Banner>
  );
}

/** A result belongs to one file and one key, and is never shown beside others. */
function useCheck(file: Blob | "none" | undefined, trust: Trust): Check {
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
  return latest?.job === job ? latest.check : { progress: 0 };
}

render(<Page />, document.getElementById("page") ?? document.body);
