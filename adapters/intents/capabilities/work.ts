import { z } from "zod";
import { isoTime, parseTimeMicros } from "../../../proto/time.js";
import { type Capability, distinct, identityRef, resourceRef, timestamp } from "./capability.js";

const work = z.strictObject({ ref: resourceRef });

const zonedTime = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?([+-]\d\d):?(\d\d)?$/;

/** Any ISO 8601 spelling becomes RFC 3339. An offset is kept, since it decides the day. */
const due = z
  .string()
  .describe("An ISO 8601 date or time")
  .transform((text) => {
    const [, day, time, seconds = ":00", hours, minutes = "00"] = zonedTime.exec(text) ?? [];
    if (day) return `${day}T${time}${seconds}${hours}:${minutes}`;
    const micros = timestamp.safeParse(text).success ? undefined : parseTimeMicros(text);
    return micros === undefined ? text : isoTime(micros);
  })
  .pipe(z.iso.datetime({ offset: true, error: "write it like 2026-03-01 or 2026-03-01T09:30:00Z" }));

export const workCreate = {
  id: "work.create",
  description: "Open an item of work, such as an issue.",
  input: z.strictObject({
    title: z.string().min(1).max(300),
    description: z.string().max(100_000).optional(),
    assignee: identityRef.optional(),
    due: due.optional(),
    priority: z.enum(["low", "normal", "high", "urgent"]).optional(),
    parent: resourceRef.optional(),
    container: resourceRef.optional(),
    labels: distinct(z.string().min(1).max(64)).optional(),
  }),
  output: z.strictObject({ work: work.extend({ created_at: timestamp }) }),
  mutating: true,
  facts: { input: ["container", "assignee"], output: ["work.ref", "work.created_at"] },
} satisfies Capability;

export const workAssign = {
  id: "work.assign",
  description: "Make someone the assignee of an item of work.",
  input: z.strictObject({ work: resourceRef, assignee: identityRef, reason: z.string().max(10_000).optional() }),
  output: z.strictObject({ work, assignee: identityRef, assigned_at: timestamp }),
  mutating: true,
  facts: { input: ["work", "assignee"], output: ["work.ref", "assignee", "assigned_at"] },
} satisfies Capability;

export const workComplete = {
  id: "work.complete",
  description: "Close an item of work as done.",
  input: z.strictObject({
    work: resourceRef,
    resolution: z.string().max(10_000).optional(),
    evidence: distinct(
      z.string().regex(/^evidence:\/\/[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$/, "write it like evidence://ACTION_ID"),
    ).optional(),
  }),
  output: z.strictObject({ work, completed_at: timestamp }),
  mutating: true,
  facts: { input: ["work"], output: ["work.ref", "completed_at"] },
} satisfies Capability;
