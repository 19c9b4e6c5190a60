// The three work capabilities, on any issue tracker. GitHub and GitLab each supply a Tracker.

import type { z } from "zod";
import { workAssign, workComplete, workCreate } from "../capabilities/work.js";
import type { Dispatch } from "../credentials.js";
import { invalid, ProviderError } from "../failure.js";
import { defineProvider } from "../manifest.js";
import { type Call, type Completion, type Evidence, implement, type Provider } from "../provider.js";
import { exchange, type Vendor } from "../vendor-http.js";
import { clockSkewMillis, mapped, type ProviderSettings } from "./settings.js";

export interface TrackerSettings extends ProviderSettings {
  /** Where work goes when the intent names no container, as OWNER/NAME. */
  readonly repository: string;
  /** Further repositories, by a reference such as `resource://project/website`. No other is ever touched. */
  readonly containers?: Readonly<Record<string, string>> | undefined;
  /** GitHub logins, or GitLab user ids, by identity. */
  readonly users?: Readonly<Record<string, string | number>> | undefined;
}

export interface Issue {
  readonly number: number;
  readonly body: string;
  /** `other` is closed but not done, or not an issue at all. */
  readonly state: "open" | "completed" | "other";
  /** In lower case. */
  readonly assignees: readonly string[];
  readonly labels: readonly string[];
  readonly createdAt: string;
  readonly updatedAt: string;
  readonly closedAt: string | undefined;
}

export interface Draft {
  readonly title: string;
  readonly body: string;
  readonly assignee: string | undefined;
  readonly labels: readonly string[];
  readonly due: string | undefined;
}

/** What differs between trackers. */
export interface Tracker {
  readonly id: string;
  readonly vendor: Vendor;
  readonly issue: z.ZodType<Issue>;
  readonly comment: z.ZodType<{ body: string }>;
  readonly commentsPath: string;
  readonly editMethod: "PATCH" | "PUT";
  readonly maxBodyCharacters: number;
  readonly closing: object;
  pathOf(repository: string): string;
  /** Escapes a text, so that the tracker does not act on commands or mentions in it. */
  inert(text: string): string;
  creating(draft: Draft): object;
  assigning(user: string): object;
  /** The query for issues in every state, oldest first, that were touched since a time. */
  since(time: string): Record<string, string>;
}

const pageSize = 100;

export function trackerProvider(tracker: Tracker, settings: TrackerSettings): Provider {
  const { id = tracker.id, credential, timeoutMillis, repository: usual, containers, users } = settings;
  const { vendor } = tracker;
  const repositories = [usual, ...Object.values(containers ?? {})];
  const refOf = (repository: string): string => `resource://${id}/${repository}`;
  const userOf = (identity = ""): string => `${mapped(users, identity, `${id}'s users`)}`;
  const issuesOf = (repository: string): string => `${tracker.pathOf(repository)}/issues`;

  function repositoryOf(container: string | undefined): string {
    if (container === undefined) return usual;
    return repositories.find((one) => refOf(one) === container) ?? mapped(containers, container, `${id}'s containers`);
  }

  function pathOfWork(work = ""): string {
    const [, container, number] = /^(.+)\/issues\/([1-9]\d{0,14})$/.exec(work) ?? [];
    const repository = repositories.find((one) => refOf(one) === container);
    if (repository) return `${issuesOf(repository)}/${number}`;
    throw invalid(`${work} is not an issue in a configured repository. Write it like ${refOf(usual)}/issues/7.`);
  }

  function marked(parts: readonly (string | undefined)[], { marker }: Call): string {
    const text = tracker.inert(parts.filter(Boolean).join("\n\n")).replace(/<!--(?=\s*evidence-ledger)/gi, "&lt;!--");
    const body = `${text}\n\n${markerComment(marker)}`.trimStart();
    if (body.length <= tracker.maxBodyCharacters) return body;
    throw invalid(`${vendor.name} takes ${tracker.maxBodyCharacters} characters at most. Shorten the text.`);
  }

  /** Reads page after page until it meets the marker. Lists are current, whereas search lags. */
  async function findMarked<Item extends { body: string }>(
    call: Call,
    path: string,
    item: z.ZodType<Item>,
    filter: Record<string, string> = {},
  ): Promise<Item | undefined> {
    for (let page = 1; ; page += 1) {
      const query = { ...filter, per_page: `${pageSize}`, page: `${page}` };
      const { reply, headers } = await exchange(vendor, call, { path, query, reply: item.array() });
      const found = reply.find(({ body }) => body.includes(markerComment(call.marker)));
      const more = reply.length >= pageSize || headers["x-next-page"] || /rel="next"/.test(`${headers.link}`);
      if (found || !more) return found;
    }
  }

  const read = async (dispatch: Dispatch, work: string | undefined): Promise<Issue> =>
    (await exchange(vendor, dispatch, { path: pathOfWork(work), reply: tracker.issue })).reply;

  /** A comment and a change are two effects. The comment comes first, and a retry finds it by its marker. */
  async function commentAndEdit(call: Call, work: string, text: (string | undefined)[], body: object): Promise<Issue> {
    const path = pathOfWork(work);
    const comment = text.some(Boolean) && { body: marked(text, call) };
    if ((await read(call, work)).state === "other")
      throw refusal(`${work} is a pull request, or was closed without being done. Check the reference, or reopen it.`);
    const comments = `${path}/${tracker.commentsPath}`;
    if (comment && !(await findMarked(call, comments, tracker.comment)))
      await exchange(vendor, call, { path: comments, body: comment, reply: tracker.comment });
    return (await exchange(vendor, call, { method: tracker.editMethod, path, body, reply: tracker.issue })).reply;
  }

  const has = (names: readonly string[], name: string): boolean => names.includes(name.toLowerCase());

  function created(issue: Issue, type: Evidence["type"], asked: Partial<z.infer<typeof workCreate.input>>) {
    const ref = `${refOf(repositoryOf(asked.container))}/issues/${issue.number}`;
    // The issue exists, so a retry would make a second. What the vendor dropped in silence is a warning.
    const warnings = [
      ...(asked.assignee && !has(issue.assignees, userOf(asked.assignee)) ? ["assignee_dropped"] : []),
      ...(asked.labels?.some((label) => !has(issue.labels, label)) ? ["labels_dropped"] : []),
    ];
    return { ...shown({ work: { ref, created_at: issue.createdAt } }, type, ref), warnings };
  }

  const assigned = (issue: Issue, type: Evidence["type"], { work = "", assignee = "" }) =>
    has(issue.assignees, userOf(assignee))
      ? shown({ work: { ref: work }, assignee, assigned_at: issue.updatedAt }, type, work)
      : undefined;

  const completed = (issue: Issue, type: Evidence["type"], { work = "" }) =>
    issue.state === "completed"
      ? shown({ work: { ref: work }, completed_at: issue.closedAt ?? issue.updatedAt }, type, work)
      : undefined;

  const create = implement(workCreate, {
    target({ container, assignee }) {
      if (assignee) userOf(assignee);
      return refOf(repositoryOf(container));
    },
    async execute(input, call) {
      const { title, description, parent, due, priority, container } = input;
      const labels = [...(input.labels ?? []), ...(priority ? [`priority:${priority}`] : [])];
      const text = marked([description, parent && `Parent: ${parent}`, due && `Due: ${due}`], call);
      const body = tracker.creating({
        title,
        body: text,
        assignee: input.assignee && userOf(input.assignee),
        labels,
        due,
      });
      const path = issuesOf(repositoryOf(container));
      const { reply } = await exchange(vendor, call, { path, body, reply: tracker.issue });
      return created(reply, "provider_receipt", { ...input, labels });
    },
    async reconcile(facts, call) {
      const since = tracker.since(new Date(call.attempt.from - clockSkewMillis).toISOString());
      const issue = await findMarked(call, issuesOf(repositoryOf(facts.container)), tracker.issue, since);
      return issue && created(issue, "state_observation", facts);
    },
  });

  const assign = implement(workAssign, {
    target: ({ work, assignee }) => pathOfWork(work) && `${work}#${userOf(assignee)}`,
    async execute(input, call) {
      const issue = await commentAndEdit(call, input.work, [input.reason], tracker.assigning(userOf(input.assignee)));
      const done = assigned(issue, "provider_receipt", input);
      if (done) return done;
      throw refusal(`${vendor.name} dropped the assignee. Check that the token and the user may write to the issue.`);
    },
    reconcile: async (facts, call) => assigned(await read(call, facts.work), "state_observation", facts),
  });

  const complete = implement(workComplete, {
    target: ({ work }) => pathOfWork(work) && `${work}`,
    async execute(input, call) {
      const text = [input.resolution, input.evidence?.map((ref) => `Evidence: ${ref}`).join("\n")];
      const done = completed(await commentAndEdit(call, input.work, text, tracker.closing), "provider_receipt", input);
      if (done) return done;
      throw refusal(`${vendor.name} did not close it as completed. Check that the token may write to the issue.`);
    },
    reconcile: async (facts, call) => completed(await read(call, facts.work), "state_observation", facts),
  });

  async function health(dispatch: Dispatch): Promise<void> {
    await exchange(vendor, dispatch, { path: issuesOf(usual), query: { per_page: "1" }, reply: tracker.issue.array() });
  }

  return defineProvider({ id, credential, timeoutMillis, implements: [create, assign, complete], health });
}

function markerComment(marker: string): string {
  return `<!-- evidence-ledger:${marker} -->`;
}

function shown<Output>(output: Output, type: Evidence["type"], resource: string): Completion<Output> {
  return { output, evidence: { type, resource } };
}

function refusal(message: string): ProviderError {
  return new ProviderError("execution_failed", message, { answered: true });
}
