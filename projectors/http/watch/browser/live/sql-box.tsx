import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../../../proto/errors.js";
import { DataTable } from "../shared/data-table.js";
import { count, plural, span } from "../shared/format.js";
import { useKeys } from "../shared/keys.js";
import { Card, Empty, Icon, Notice } from "../shared/marks.js";
import { type Answer, sql } from "./bridge.js";
import { linkOfCell } from "./place.js";
import { questions, savedQuestions, saveQuestion } from "./questions.js";

type Result = "running" | { problem: string } | (Answer & { millis: number });

const shownRows = 1000;

/** The query is kept out of the address, so that no link can run one. */
export function SqlBox(): VNode {
  const [query, setQuery] = useState(sessionStorage.getItem("query") ?? Object.values(questions)[0] ?? "");
  const [result, setResult] = useState<Result>();
  const [saved, setSaved] = useState(savedQuestions);
  const box = useRef<HTMLTextAreaElement>(null);
  const turns = useRef(0);
  useKeys({ "/": () => box.current?.focus() });

  function edit(text: string): void {
    setQuery(text);
    sessionStorage.setItem("query", text);
  }
  async function run(text: string): Promise<void> {
    const [turn, start] = [++turns.current, Date.now()];
    edit(text);
    setResult("running");
    const answer = await sql(text).catch((error: unknown) => ({ problem: messageOf(error) }));
    if (turn === turns.current) setResult({ ...answer, millis: Date.now() - start });
  }
  function save(title: string | null, text?: string): void {
    if (title) saveQuestion(title, text);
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
                <button type="button" class="bare" aria-label={`Forget ${title}`} onClick={() => save(title)}>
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
          <button type="button" onClick={() => save(prompt("What does this query answer?"), query)}>
            Save
          </button>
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
  if (result === "running") return <p class="empty muted">Running…</p>;
  if ("problem" in result) return <Notice tone="bad">{result.problem}</Notice>;
  const { columns, rows, millis } = result;
  return (
    <>
      <DataTable exact columns={columns} rows={rows.slice(0, shownRows)} linkOf={linkOfCell} />
      <footer aria-live="polite">
        {plural(rows.length, "row")} in {span(millis)}
        {rows.length > shownRows && `. These are the first ${count(shownRows)}; "ledger sql" gives them all.`}
      </footer>
    </>
  );
}
