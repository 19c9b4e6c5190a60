import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { whyAsked } from "../../../ledger/approvals/view.js";
import { groundOf } from "../../../ledger/details/outcomes.js";
import { qualities } from "../../../ledger/state/attestations.js";
import { faults } from "../hooks/denial.js";
import { denials, pathDenials } from "./findings.js";
import { classWords, findingOf } from "./outcome-words.js";

/** The codes in the first column of a page's tables of reasons. */
function documentedIn(page: string): string[] {
  const text = readFileSync(new URL(`../../../docs/reference/${page}`, import.meta.url), "utf8");
  const rows = [...text.matchAll(/^\| Reason .*\n(?:\|.*\n)+/gm)].flatMap(([table]) => table.split("\n"));
  return rows.flatMap((row) => row.split("|")[1]?.match(/(?<=`)[a-z_]*[a-z](?=`)/g) ?? []);
}

test("a story has words for every reason that the gate gives", () => {
  const reasons = [
    ...Object.keys({ ...denials, ...faults }),
    ...Object.values(pathDenials).map((deny) => deny("read").reason),
    ...qualities.map((quality) => `${quality}_too_low`),
    ...["policy.md", "approvals.md"].flatMap(documentedIn),
    "ask_unsupported",
    "machine_revoked",
  ];
  expect(reasons).toEqual(expect.arrayContaining(["frozen", "approval_offline"]));
  const isRaw = (reason: string): boolean => groundOf([reason]).startsWith('of "');
  expect([...reasons, "made_up"].filter(isRaw)).toEqual(["made_up"]);
});

test("an approver is told once why a call waits, and still reads the policy's own message", () => {
  const told = (reason: string, source: string, subject: string, message?: string): string => {
    const finding = findingOf({ outcome: "ask", message }, reason, source, subject, undefined);
    return whyAsked({ reason, preview: { cwd: "/", input: "{}", truncated: false, message: finding.message } });
  };
  for (const [name, words] of Object.entries(classWords))
    expect(told(`class:${name}`, `the policy's classes.${name}`, words)).toBe(
      `It needs approval because of the policy for ${name} actions.`,
    );
  const rule = ["rule:releases", `the policy's rule "releases"`, "it"] as const;
  expect(told(...rule)).toBe('It needs approval because of the rule "releases".');
  expect(told(...rule, "Check the tag.")).toBe('It needs approval because of the rule "releases". Check the tag.');
});
