// The kinds of value that a policy file is made of.
import { z } from "zod";
import { actionClasses } from "../../../proto/event.js";

export const text = z.string().trim().min(1).max(512);

/** One item may stand for a list, and a key whose lines are all commented out for an empty one. */
export const list = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (typeof value === "string" ? [value] : (value ?? [])), z.array(item));
/** A list that narrows a rule. One that is empty, or holds only exceptions, would silently match nothing. */
export const condition = <Item extends z.ZodType>(item: Item) =>
  list(item)
    .refine((items) => items.length > 0, "expected at least one item")
    .refine(
      (items) => !String(items[0]).startsWith("!"),
      'an exception needs an earlier pattern to be taken from, such as "*"',
    )
    .optional();
export const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.strictObject(shape));

/** Text that one of the project's parsers must accept. */
export const parsedBy = <T>(parse: (text: string) => T, expected: string) =>
  z.string({ error: `expected ${expected}` }).transform((value, context) => {
    try {
      return parse(value);
    } catch {
      context.addIssue({ code: "custom", message: `expected ${expected}` });
      return z.NEVER;
    }
  });

export const path = text.refine(
  (pattern) => !/\$(?!(LEDGER_HOME|TMPDIR)(\/|$))|.\$|^~\w/.test(pattern.replace(/^!/, "")),
  "a path may start with ~/, $LEDGER_HOME or $TMPDIR, and holds no other variable or user's name",
);
/** A call's host is judged without its port, so a pattern with one would match nothing. */
export const host = text
  .toLowerCase()
  .regex(/^!?(\[[\da-f:.]+\]|[^/\s@:]+)$/, 'expected a host such as "*.example.com", with no scheme, port or path');
export const people = condition(
  text
    .toLowerCase()
    .regex(/^!?(\*|per_[0-9a-f]{16}|[^\s@*?[]+@[^\s@*?[]+)$/, 'expected an email address with no wildcard, or "*"'),
);
export const classes = condition(z.enum(actionClasses));
