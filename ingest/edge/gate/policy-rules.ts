// The schema of a policy's rules, and of what it says about the built-in detections.
import { z } from "zod";
import { severities } from "../../../ledger/alerts/alert.js";
import { callDetections, detections } from "../../../ledger/alerts/catalog.js";
import { rulings } from "../../../proto/event.js";
import { parseDurationMillis } from "../../../proto/time.js";
import { classes, condition, host, parsedBy, path, people, text } from "./policy-fields.js";

/** What the shell review can tell of a step, beyond its words. */
export const signs = ["reads_secret", "uploads", "outside_project"] as const;

/** The most calls that a rule can count, which bounds a session's memory. */
export const maxCount = 200;

export const outcome = {
  outcome: z.enum(rulings),
  message: z.string().trim().min(1).max(400).optional(),
  quorum: z.int().min(1).optional(),
  nativeAllow: z.boolean().optional(),
};

const ofStep = {
  agents: condition(text),
  people,
  tools: condition(text),
  commands: condition(text),
  classes,
  paths: condition(path),
  access: condition(z.enum(["read", "write", "delete"])),
  hosts: condition(host),
  branches: condition(text),
  signs: condition(z.enum(signs)),
};

const hasCondition = (given: object): boolean => Object.keys(given).some((key) => key !== "within");
const needsCondition = "expected at least one condition, such as commands or paths";
const except = z.strictObject(ofStep).refine(hasCondition, needsCondition).optional();
const conditions = { ...ofStep, except, denied: z.literal(true).optional() };

const within = parsedBy(parseDurationMillis, "a duration such as 90s or 10m");
const atLeast = z.int().min(2).max(maxCount);
const freeze = z
  .union([z.literal(true).transform(() => Number.POSITIVE_INFINITY), within], {
    error: "expected true, or a duration such as 2h",
  })
  .optional();

export const rule = z
  .strictObject({
    name: z.string().regex(/^[a-z0-9][a-z0-9_.-]{0,47}$/, "expected up to 48 small letters, digits, dots and dashes"),
    ...conditions,
    after: z
      .strictObject({ ...conditions, within: within.optional() })
      .refine(hasCondition, needsCondition)
      .optional(),
    count: z.strictObject({ atLeast, within }).optional(),
    ...outcome,
    outcome: outcome.outcome.optional(),
    alert: z.enum(severities).optional(),
    freeze,
  })
  .superRefine((given, context) => {
    const refuse = (message: string, key: string): void => context.addIssue({ code: "custom", message, path: [key] });
    const raises = given.alert !== undefined || given.freeze !== undefined;
    if (!given.outcome && !raises) refuse("a rule needs an outcome, an alert or a freeze", "outcome");
    if (given.outcome === "allow" && (given.after || given.count || given.freeze))
      refuse("a rule that looks back or freezes cannot allow", "outcome");
    if (given.outcome && given.denied) refuse("a call that was denied has its outcome already", "outcome");
    if (raises && Object.hasOwn(detections, given.name))
      refuse('a built-in detection has this name. Tune that one under "alerts", or choose another name', "name");
  });

const tuning = z.preprocess(
  (value) =>
    value === "off" || value === false ? { off: true } : typeof value === "string" ? { severity: value } : value,
  z.strictObject({
    off: z.boolean().optional(),
    severity: z.enum(severities, { error: `expected off, ${severities.join(", ")}` }).optional(),
    outcome: z.enum(["allow", "ask", "deny"]).optional(),
    freeze,
    except,
    atLeast: z.number().positive().optional(),
    within: within.optional(),
  }),
);

const counting = ["denial-burst", "delete-burst"];
/** The settings that mean something to only some detections. */
const takers: Readonly<Record<string, (name: string) => boolean>> = {
  outcome: (name) => Object.hasOwn(callDetections, name) && name !== "denial-burst",
  except: (name) => Object.hasOwn(callDetections, name),
  freeze: (name) => !["spool-gap", "machine-silent", "witness-disagrees"].includes(name),
  atLeast: (name) => [...counting, "cost-spike"].includes(name),
  within: (name) => [...counting, "cost-spike"].includes(name),
};

export const alertsSection = z
  .preprocess((value) => value ?? {}, z.record(z.string(), tuning))
  .superRefine((section, context) => {
    for (const [name, given] of Object.entries(section)) {
      const refuse = (message: string, ...key: string[]): void =>
        context.addIssue({ code: "custom", message, path: [name, ...key] });
      if (!Object.hasOwn(detections, name)) refuse('no detection has this name. "ledger alerts rules" lists them');
      for (const key of Object.keys(given))
        if (takers[key]?.(name) === false) refuse("this detection has no such setting", key);
      if (counting.includes(name) && !atLeast.optional().safeParse(given.atLeast).success)
        refuse(`expected a whole number from 2 to ${maxCount}`, "atLeast");
    }
  });

export type Sign = (typeof signs)[number];
export type Rule = z.infer<typeof rule>;
export type Outcome = z.infer<z.ZodObject<typeof outcome>>;
export type Conditions = Pick<Rule, keyof typeof conditions>;
