/** The SQL box's questions, before the reader has saved any. */
export const questions: Readonly<Record<string, string>> = {
  "What fails closed?": `SELECT recorded_at, agent, name, reasons, action_id
FROM actions WHERE verdict = 'fail_closed'
ORDER BY first_log_index DESC LIMIT 100`,
  "What never reported back?": `SELECT requested_at, agent, name, action_id
FROM actions
WHERE list_contains(reasons, 'outcome_pending') AND requested_at < now() - INTERVAL 10 MINUTE
ORDER BY requested_at DESC LIMIT 100`,
  "What did the gate stop?": `SELECT recorded_at, agent, name, ruling, reasons, step_names, action_id
FROM decisions WHERE ruling <> 'allow'
ORDER BY log_index DESC LIMIT 100`,
  "What could have done harm?": `SELECT requested_at, agent, name, action_class, commands, state, action_id
FROM actions WHERE action_class NOT IN ('read_only', 'write_low')
ORDER BY first_log_index DESC LIMIT 100`,
  "Which commands run most?": `SELECT command, count(*) AS runs, count_if(state = 'failed') AS failed
FROM actions, unnest(commands) AS each(command)
GROUP BY ALL ORDER BY runs DESC LIMIT 50`,
  "What does each agent cost a day?": `SELECT requested_at::DATE AS day, agent, count(*) AS calls, round(sum(cost_usd), 2) AS cost_usd
FROM llm_calls
GROUP BY ALL ORDER BY day DESC, cost_usd DESC LIMIT 100`,
  "Which sessions cost most?": `SELECT session_id, agent, count(*) AS calls, round(sum(cost_usd), 2) AS cost_usd
FROM llm_calls
GROUP BY ALL ORDER BY cost_usd DESC LIMIT 20`,
  "Who was given a lease?": `SELECT recorded_at, body ->> '$.lease.agent' AS holder, body ->> '$.lease.scopes' AS scopes
FROM records WHERE type = 'lease' AND (body ->> 'change') = 'issued'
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
