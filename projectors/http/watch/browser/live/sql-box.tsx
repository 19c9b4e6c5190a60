import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { DataTable } from "../shared/data-table.js";
import { count, plural, span } from "../shared/format.js";
import { useKeys } from "../shared/keys.js";
import { Card, Empty, Icon, Notice } from "../shared/marks.js";
import { linkOfCell } from "./place.js";
import { lockedNotice } from "./proving.js";
import { questions, savedQuestions, saveQuestion } from "./questions.js";
import { type Result, useSqlRun } from "./sql-run.js";

const shownRows = 1000;
const unanswered = {
  running: "Running…",
  cancelled: "The query was cancelled.",
  withdrawn:
    "The answer was cleared, because content was erased or the vault was locked or unlocked. Run the query again.",
};

/** The query is kept out of the address, so that no link can run one. */
export function SqlBox(): VNode {
  const [query, setQuery] = useState(sessionStorage.getItem("query") ?? Object.values(questions)[0] ?? "");
  const { result, run: start, cancel } = useSqlRun();
  const [saved, setSaved] = useState(savedQuestions);
  const box = useRef<HTMLTextAreaElement>(null);
  useKeys({ "/": () => box.current?.focus() });

  function edit(text: string): void {
    setQuery(text);
    sessionStorage.setItem("query", text);
  }
  function run(text: string): void {
    edit(text);
    void start(text);
  }
  function save(): void {
    const title = prompt("What does this query answer?")?.trim();
    const [, earlier = query] = savedQuestions().find(([name]) => name === title) ?? [];
    if (title && (earlier === query || confirm(`Replace the saved question "${title}"? Its query will be lost.`)))
      saveQuestion(title, query);
    setSaved(savedQuestions());
  }
  function forget(title: string): void {
    if (confirm(`Delete the saved question "${title}"? This cannot be undone.`)) saveQuestion(title);
    setSaved(savedQuestions());
  }
  return (
    <div class="sql">
      <Card title="Questions">
        <ul class="questions">
          {[...saved, ...Object.entries(questions)].map(([title, text], place) => (
            <li key={place}>
              <button type="button" aria-current={text === query} onClick={() => run(text)}>
                {title}
              </button>
              {place < saved.length && (
                <button type="button" class="bare" aria-label={`Forget ${title}`} onClick={() => forget(title)}>
                  <Icon name="bad" />
                </button>
              )}
            </li>
          ))}
        </ul>
      </Card>
      <section class="card">
        <textarea
          ref={box}
          aria-label="Query"
          rows={7}
          spellcheck={false}
          value={query}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={(event) =>
            event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(event.currentTarget.value)
          }
        />
        <header>
          <button type="button" class="primary" onClick={() => run(query)}>
            Run
          </button>
          <button type="button" onClick={save}>
            Save
          </button>
          {result?.state === "running" && (
            <button type="button" onClick={cancel}>
              Cancel
            </button>
          )}
          <span class="muted">
            <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs one read-only SELECT, in DuckDB's dialect
          </span>
        </header>
        <Answered result={result} />
      </section>
    </div>
  );
}

function Answered({ result }: { result: Result | undefined }): VNode {
  if (!result) return <Empty title="Ask the log anything">Choose a question, or write your own.</Empty>;
  if (result.state === "refused") return <Notice tone="bad">{result.problem}</Notice>;
  if (result.state !== "answered") return <p class="empty muted">{unanswered[result.state]}</p>;
  const { columns, rows, millis, query } = result;
  const isAtLimit = Number(/\bLIMIT\s+(\d+)[\s;]*$/i.exec(query)?.[1]) === rows.length;
  return (
    <>
      {result.vaultLocked && <Notice tone="warn">{lockedNotice}</Notice>}
      <DataTable exact columns={columns} rows={rows.slice(0, shownRows)} linkOf={linkOfCell} />
      <footer aria-live="polite">
        {plural(rows.length, "row")} in {span(millis)}
        {isAtLimit && ". That is the query's LIMIT, so there may be more"}
        {rows.length > shownRows && `. These are the first ${count(shownRows)}; "ledger sql" gives them all.`}
      </footer>
    </>
  );
}
