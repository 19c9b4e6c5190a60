/** A sum leaves out calls with no known price, so those are counted beside it. */
const cost = "round(sum(cost_usd), 8) AS cost_usd,\n  count_if(cost_usd IS NULL) AS unpriced_calls";

/** The SQL box's questions, before the reader has saved any. */
export const questions: Readonly<Record<string, string>> = {
  "Which records are unreliable?": `SELECT recorded_at, agent, name, reasons, action_id
FROM actions WHERE verdict = 'fail_closed'
ORDER BY first_log_index DESC LIMIT 100`,
  "What never reported back?": `SELECT coalesce(requested_at, recorded_at) AS started_at, agent, name, state, action_id
FROM actions
WHERE state = 'unknown' OR (state IN ('requested', 'decided') AND started_at < now() - INTERVAL 10 MINUTE)
ORDER BY started_at DESC LIMIT 100`,
  "What did the gate stop?": `SELECT recorded_at, agent, name, ruling, reasons, step_names, action_id
FROM decisions WHERE ruling IS DISTINCT FROM 'allow'
ORDER BY log_index DESC LIMIT 100`,
  "What was denied, by anyone?": `SELECT recorded_at, agent, name, cause, action_id
FROM actions WHERE state = 'denied'
ORDER BY first_log_index DESC LIMIT 100`,
  "What could have done harm?": `SELECT recorded_at, agent, name, coalesce(action_class, 'unclassified') AS class, commands, state, action_id
FROM actions WHERE kind NOT IN ('llm', 'eval') AND class NOT IN ('read_only', 'write_low')
ORDER BY first_log_index DESC LIMIT 100`,
  "Which commands run most?": `-- A call with no program that the ledger knows counts under its tool's name.
SELECT command, count(*) AS calls, count_if(state = 'failed') AS failed, count_if(state = 'denied') AS denied
FROM actions, unnest(CASE WHEN len(commands) > 0 THEN commands ELSE [name] END) AS each(command)
WHERE kind = 'tool' OR len(commands) > 0
GROUP BY ALL ORDER BY calls DESC LIMIT 50`,
  "What does each agent cost a day?": `SELECT requested_at::DATE AS utc_day, agent, count(*) AS calls, ${cost}
FROM llm_calls
GROUP BY ALL ORDER BY utc_day DESC, cost_usd DESC LIMIT 100`,
  "Which sessions cost most?": `SELECT session_id, agent, count(*) AS calls, ${cost}
FROM llm_calls
GROUP BY ALL ORDER BY cost_usd DESC LIMIT 20`,
  "Who was given a lease?": `SELECT recorded_at, body ->> '$.lease.agent' AS holder, body ->> '$.lease.scopes' AS scopes
FROM records WHERE type = 'lease' AND (body ->> 'change') = 'issued'
ORDER BY log_index DESC LIMIT 100`,
  "Who read which sessions?": `SELECT recorded_at, body ->> 'reader' AS reader, body ->> 'what' AS what, body ->> 'via' AS via,
  unnest(CASE WHEN (body ->> 'sessionIds') = '[]' THEN [NULL] ELSE body ->> '$.sessionIds[*]' END) AS session_id
FROM records WHERE type = 'read'
ORDER BY log_index DESC LIMIT 100`,
  "What was exported?": `SELECT recorded_at, body ->> 'format' AS format, body ->> 'question' AS question, body ->> 'content' AS content
FROM records WHERE type = 'export'
ORDER BY log_index DESC LIMIT 100`,
  "What tables are there?": `SELECT table_name, string_agg(column_name, ', ' ORDER BY column_index) AS columns
FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal
GROUP BY ALL ORDER BY table_name`,
};

const prefix = "question ";

/** The reader's own questions, which stay in this browser. */
export function savedQuestions(): [title: string, query: string][] {
  const names = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
  return names.sort().map((name) => [name.slice(prefix.length), localStorage.getItem(name) ?? ""]);
}

/** With no query, it forgets the question. */
export function saveQuestion(title: string, query?: string): void {
  if (query === undefined) localStorage.removeItem(prefix + title);
  else localStorage.setItem(prefix + title, query);
}
