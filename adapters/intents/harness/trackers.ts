// GitHub's and GitLab's issues, with the habits that trip up a careless client.
import type { Fields } from "../capabilities/capability.js";
import type { VendorApi, VendorReply, VendorRequest } from "./vendor.js";

export interface SimulatedTracker extends VendorApi {
  /** In the vendor's own form, oldest first. It starts with one open issue, number 1. */
  readonly issues: Fields[];
  readonly comments: Fields[];
  /** Adds an issue that someone else made. */
  add(fields?: Fields): Fields;
}

interface Habits {
  /** Captures an issue's number, and the part that names its comments. */
  readonly route: RegExp;
  blank(number: number): Fields;
  listed(issue: Fields, query: URLSearchParams): boolean;
  isOldestFirst(query: URLSearchParams): boolean;
  change(issue: Fields, body: Fields): void;
  commented?(issue: Fields, text: unknown): void;
}

/** Without push access, GitHub drops assignees and labels and says nothing. */
export function simulatedGitHub({ pushAccess = true } = {}): SimulatedTracker {
  return simulatedTracker({
    route: /^\/repos\/[^/]+\/[^/]+\/issues(?:\/(\d+)(\/comments)?)?$/,
    blank: (number) => ({ number, state: "open", state_reason: null, body: null, assignees: [], labels: [] }),
    listed: (issue, query) =>
      ["all", issue.state].includes(query.get("state") ?? "open") &&
      `${issue.updated_at}` >= (query.get("since") ?? ""),
    isOldestFirst: (query) => query.get("direction") === "asc",
    change(issue, { assignees, labels, state, state_reason, ...rest }) {
      Object.assign(issue, rest);
      if (pushAccess && Array.isArray(assignees)) issue.assignees = assignees.map((login) => ({ login }));
      if (pushAccess && Array.isArray(labels)) issue.labels = labels.map((name) => ({ name }));
      if (state && state !== issue.state) Object.assign(issue, { state, state_reason, closed_at: issue.updated_at });
    },
  });
}

/** GitLab's free tier, which keeps one assignee. It runs a line that is `/close`. */
export function simulatedGitLab(): SimulatedTracker {
  const close = (issue: Fields): void => void Object.assign(issue, { state: "closed", closed_at: issue.updated_at });
  const commented = (issue: Fields, text: unknown): void => {
    if (/^\/close\s*$/im.test(`${text}`.replaceAll("\r", "").trim())) close(issue);
  };
  return simulatedTracker({
    route: /^\/projects\/[^/]+\/issues(?:\/(\d+)(\/notes)?)?$/,
    blank: (iid) => ({ iid, state: "opened", description: null, assignees: [], labels: [] }),
    listed: (issue, query) => `${issue.updated_at}` >= (query.get("updated_after") ?? ""),
    isOldestFirst: (query) => query.get("sort") === "asc",
    commented,
    change(issue, { assignee_ids: ids, labels, state_event, ...rest }) {
      Object.assign(issue, rest);
      if (Array.isArray(ids)) issue.assignees = ids.slice(0, 1).map((id) => ({ id }));
      if (typeof labels === "string") issue.labels = labels.split(",").filter(Boolean);
      if (state_event === "close") close(issue);
      commented(issue, rest.description);
    },
  });
}

function simulatedTracker(habits: Habits): SimulatedTracker {
  const issues: Fields[] = [];
  const comments: Fields[] = [];
  function add(fields: Fields = {}): Fields {
    const now = new Date().toISOString();
    const issue = { ...habits.blank(issues.length + 1), created_at: now, updated_at: now, ...fields };
    issues.push(issue);
    return issue;
  }

  function answer({ method, path, query, body }: VendorRequest): VendorReply {
    const [matched, number, ofComments] = habits.route.exec(path) ?? [];
    if (matched && !number && method === "GET") {
      const listed = issues.filter((issue) => habits.listed(issue, query));
      return page(habits.isOldestFirst(query) ? listed : listed.reverse(), query);
    }
    const issue = matched && !number ? add() : issues[Number(number) - 1];
    if (!issue) return { status: 404, body: { message: "Not Found" } };
    if (method === "GET")
      return ofComments
        ? page(
            comments.filter((one) => one.issue === number),
            query,
          )
        : { body: issue };
    issue.updated_at = new Date().toISOString();
    if (ofComments) {
      comments.push({ ...body, issue: number });
      habits.commented?.(issue, body.body);
    } else habits.change(issue, body);
    return { status: method === "POST" ? 201 : 200, body: ofComments ? body : issue };
  }

  add({ title: "An open issue" });
  return { issues, comments, add, answer };
}

function page(items: readonly Fields[], query: URLSearchParams): VendorReply {
  const size = Math.min(100, Number(query.get("per_page") ?? 20));
  const number = Number(query.get("page") ?? 1);
  const link = number * size < items.length ? `<?page=${number + 1}>; rel="next"` : "";
  return { headers: { link }, body: items.slice((number - 1) * size, number * size) };
}
