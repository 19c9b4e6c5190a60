import { join } from "node:path";
import fc from "fast-check";
import protobuf from "protobufjs";
import { expect, test } from "vitest";
import { channels, trusts } from "./entry.js";
import { actionClasses, decodeEvent, encodeEvent, kinds, outlineEvent, phases, rulings } from "./event.js";

const schema = protobuf
  .loadSync(["event", "entry"].map((name) => join(import.meta.dirname, `evidence/v1/${name}.proto`)))
  .resolveAll();
const published = schema.lookupType("evidence.v1.Event");
const digest = `sha256:${"a".repeat(43)}`;
const minimal = { id: "e1", kind: "tool", phase: "requested", actionId: "a1" } as const;

/** A value for every field that the .proto file declares, in the JSON form. */
function filled(type: protobuf.Type, enumAs: "name" | "number"): any {
  const entries = type.fieldsArray.map((field) => {
    const { resolvedType } = field;
    const scalar =
      { string: /digest/i.test(field.name) ? digest : `v${field.id}`, bool: true, double: 0.7 }[field.type] ??
      1000 + field.id;
    let value: unknown = scalar;
    if (resolvedType instanceof protobuf.Type) value = filled(resolvedType, enumAs);
    if (resolvedType instanceof protobuf.Enum) value = enumAs === "number" ? 2 : namesOf(resolvedType)[1];
    return [field.name, field.repeated ? [value, value] : value];
  });
  return Object.fromEntries(entries);
}

function namesOf(type: protobuf.Enum): string[] {
  const prefix = type.valuesById[0]!.replace("UNSPECIFIED", "");
  return Object.keys(type.values)
    .slice(1)
    .map((_, place) => type.valuesById[place + 1]!.slice(prefix.length).toLowerCase());
}

test("the codec and the published schema agree on every field", () => {
  const theirs = published.encode(published.fromObject(filled(published, "number"))).finish();
  expect(decodeEvent(theirs)).toEqual(filled(published, "name"));
  expect(Buffer.from(encodeEvent(filled(published, "name")))).toEqual(Buffer.from(theirs));
});

test.for(
  Object.entries({
    Kind: kinds,
    Phase: phases,
    ActionClass: actionClasses,
    Ruling: rulings,
    Channel: channels,
    Trust: trusts,
  }),
)("the values of %s are those of the published schema", ([name, values]) =>
  expect(values).toEqual(namesOf(schema.lookupEnum(`evidence.v1.${name}`))),
);

test("any name comes back as it went in", () => {
  const property = fc.property(fc.string({ unit: "binary", minLength: 1, maxLength: 200 }), (name) => {
    const bytes = encodeEvent({ ...minimal, name });
    expect([decodeEvent(bytes).name, decodeEvent(new Uint8Array(bytes)).name]).toEqual([name, name]);
  });
  fc.assert(property, { seed: 1 });
});

test.for([
  ["an unknown field", [0xfa, 0x07, 1, 65], "unknown field number 127"],
  ["a field twice", [0x0a, 1, 65], "id appears twice"],
  ["a field of the wrong wire type", [0x40, 1], "name has the wrong wire type"],
  ["a string that is not UTF-8", [0x42, 2, 0xc3, 0x28], "name is not valid protobuf"],
  ["a string that is cut short", [0x42, 9, 65], "name is not valid protobuf"],
  ["an unknown field inside a detail", [0xba, 0x01, 2, 0x78, 1], "tool has the unknown field number 15"],
] as const)("%s is refused by name", ([, extra, message]) => {
  expect(() => outlineEvent(Buffer.concat([encodeEvent(minimal), Buffer.from(extra)]))).toThrow(message);
});

test("a reader skips the fields of a newer version, at any depth, and admission refuses them", () => {
  const newer = Buffer.concat([encodeEvent(minimal), Buffer.from([0xfa, 0x07, 1, 65, 0xba, 0x01, 2, 0x78, 1])]);
  expect(decodeEvent(newer)).toEqual({ ...minimal, tool: {} });
  const inRejection = Buffer.concat([encodeEvent(minimal), Buffer.from([0xea, 0x01, 2, 0x78, 1])]);
  expect(() => outlineEvent(inRejection)).toThrow("rejection has the unknown field number 15");
});

test.for([
  [{ name: "x".repeat(513) }, "name is longer than 512 characters"],
  [{ prompt: "hello" }, 'unknown field "prompt"'],
  [{ id: "two words" }, "id must match"],
  [{ kind: "shell" }, "kind must be one of"],
  [{ actionId: undefined }, "actionId is required"],
  [{ phase: "decided" }, "decision.ruling is required"],
  [{ llm: { inputTokens: -1 } }, "llm.inputTokens must be a whole number"],
  [{ durationMs: Number.NaN }, "durationMs must be a finite number"],
] as const)("%j is refused by name", ([change, message]) => {
  expect(() => encodeEvent({ ...minimal, ...change })).toThrow(message);
});

test("a count of zero is kept apart from a count that is not known", () => {
  expect(decodeEvent(encodeEvent({ ...minimal, llm: { inputTokens: 0 } })).llm).toEqual({ inputTokens: 0 });
});

test("an outline is refused exactly when the event is, whichever byte is changed", () => {
  const { record: _, ...whole } = filled(published, "name");
  const valid = encodeEvent(whole);
  const outcomeOf = (read: (bytes: Uint8Array) => any, bytes: Uint8Array) => {
    try {
      const { id, timeMicros, rejection } = read(bytes);
      return { id, timeMicros, rejection };
    } catch (error: any) {
      return error.message;
    }
  };
  const outcomes = new Set<string>();
  for (let place = 0; place < valid.length; place += 1) {
    for (const byte of [0x00, 0x0a, 0x20, 0x2d, 0x3a, 0x41, 0x7f, 0xc3]) {
      const changed = Buffer.from(valid).fill(byte, place, place + 1);
      // Bytes that are not a Buffer are checked as strings, with the patterns themselves.
      const expected = outcomeOf(decodeEvent, new Uint8Array(changed));
      const admitted = outcomeOf(outlineEvent, changed);
      expect(outcomeOf(decodeEvent, changed)).toEqual(expected);
      if (!/unknown field number/.test(String(admitted))) expect(admitted).toEqual(expected);
      outcomes.add(typeof expected);
    }
  }
  expect([...outcomes].sort()).toEqual(["object", "string"]);
});

test.for([
  ["callId", 0x32, 512, "is longer than 512 characters"],
  ["sessionId", 0x3a, 160, "must match"],
  ["cause", 0x7a, 64, "must match"],
] as const)("%s is read up to its length, and no further", ([name, tag, limit, problem]) => {
  const withLength = (length: number) =>
    Buffer.concat([encodeEvent(minimal), protobuf.Writer.create().uint32(tag).string("x".repeat(length)).finish()]);
  expect(decodeEvent(withLength(limit))[name]).toHaveLength(limit);
  for (const read of [decodeEvent, outlineEvent])
    expect(() => read(withLength(limit + 1))).toThrow(`${name} ${problem}`);
});

test("a detail that a class gives through a getter is encoded", () => {
  class Usage {
    get inputTokens() {
      return 7;
    }
  }
  expect(decodeEvent(encodeEvent({ ...minimal, llm: new Usage() })).llm).toEqual({ inputTokens: 7 });
});
