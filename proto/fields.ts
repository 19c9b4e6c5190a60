// A protobuf codec, declared as a table of fields. Generated decoders skip unknown fields and let a later
// copy of a field win; at admission, either would let content into the log unseen.
import type { Reader, Writer } from "protobufjs/minimal.js";
import { asciiMatching, asciiUpTo, type PlainTest } from "./plain-text.js";

/** One field's rules. Both directions check the value, and throw a FieldError. */
export interface Field<T> {
  readonly wireType: number;
  /** Set for a repeated field. */
  readonly maxItems?: number;
  /** `strict` refuses a field that a message does not have, which is otherwise skipped. */
  read(reader: Reader, strict: boolean): T;
  /** Checks all that `read` does. It is given where that is quicker without making the value. */
  skip?(reader: Reader, strict: boolean): void;
  write(writer: Writer, value: unknown): void;
}

type Repeated<T> = Field<T> & { readonly maxItems: number };
type ValueOf<F> = F extends Repeated<infer T> ? T[] : F extends Field<infer T> ? T : never;
export type Values<Fields> = { [Name in keyof Fields]?: ValueOf<Fields[Name]> | undefined };

export interface Message<T> extends Field<T> {
  /** The field names in number order. */
  readonly names: readonly string[];
  /** Checks every known field. With `wanted`, a flag for each name, it gives only those, and refuses unknown ones. */
  readUntil(reader: Reader, end: number, wanted?: readonly boolean[]): T;
  writeFields(writer: Writer, value: unknown): void;
}

export class FieldError extends Error {
  readonly path: string[] = [];
}

const NodeBuffer: typeof Buffer | undefined = globalThis.Buffer;

const varint = 0;
const fixed64 = 1;
const delimited = 2;

export function text(maxCharacters: number): Field<string> {
  return string(asciiUpTo(maxCharacters), (value) => {
    if (value.length > maxCharacters && [...value].length > maxCharacters) {
      throw new FieldError(`is longer than ${maxCharacters} characters`);
    }
  });
}

export function matching(pattern: RegExp): Field<string> {
  return string(asciiMatching(pattern), (value) => {
    if (value !== "" && !pattern.test(value)) throw new FieldError(`must match ${pattern.source}`);
  });
}

export function integer(min: number, max: number): Field<number> {
  const checked = (value: unknown): number => {
    if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
    throw new FieldError(`must be a whole number from ${min} to ${max}`);
  };
  return {
    wireType: varint,
    read: (reader) => checked(readInteger(reader)),
    write: (writer, value) => writer.int64(checked(value)),
  };
}

export const decimal: Field<number> = {
  wireType: fixed64,
  read: (reader) => finite(reader.double()),
  write: (writer, value) => writer.double(finite(value)),
};

export const flag: Field<boolean> = {
  wireType: varint,
  read: (reader) => reader.bool(),
  write(writer, value) {
    if (typeof value !== "boolean") throw new FieldError("must be true or false");
    writer.bool(value);
  },
};

/** An enum whose values are numbered from 1 in this order. Zero reads as absent. */
export function oneOf<Name extends string>(names: readonly Name[]): Field<Name | undefined> {
  const numbers = new Map<unknown, number>(names.map((name, place) => [name, place + 1]));
  const refusal = (): FieldError => new FieldError(`must be one of ${names.join(", ")}`);
  return {
    wireType: varint,
    read(reader) {
      const number = reader.uint32();
      if (number > names.length) throw refusal();
      return names[number - 1];
    },
    write(writer, value) {
      const number = numbers.get(value);
      if (number === undefined) throw refusal();
      writer.uint32(number);
    },
  };
}

export function list<T>(item: Field<T>, maxItems: number): Repeated<T> {
  return { ...item, maxItems };
}

/** A message whose fields are numbered from 1 in this order. So a new field goes last. */
export function message<Fields extends Record<string, Field<unknown>>>(fields: Fields): Message<Values<Fields>> {
  const table = Object.entries(fields).map(([name, { wireType, maxItems, read, skip, write }], place) => ({
    name,
    place,
    maxItems,
    read,
    skip: skip ?? read,
    write,
    tag: (place + 1) * 8 + wireType,
    /** The last reading in which the field was seen, and how many times. */
    seenIn: 0,
    times: 0,
  }));
  const [none, all] = [table.map(() => false), table.map(() => true)];
  const places = new Map(table.map(({ name, place }) => [name, place]));
  let readings = 0;

  function readUntil(reader: Reader, end: number, wanted?: readonly boolean[]): Values<Fields> {
    const values: Record<string, unknown> = {};
    readings += 1;
    while (reader.pos < end) {
      const tag = reader.tag();
      const row = table[(tag >>> 3) - 1];
      if (row === undefined) {
        if (wanted || tag < 8) throw new FieldError(`has the unknown field number ${tag >>> 3}`);
        reader.skipType(tag & 7);
        continue;
      }
      try {
        if (tag !== row.tag) throw new FieldError("has the wrong wire type");
        row.times = row.seenIn === readings ? row.times + 1 : 1;
        row.seenIn = readings;
        if (row.times > (row.maxItems ?? 1))
          throw row.maxItems ? tooMany(row.maxItems) : new FieldError("appears twice");
        if (wanted?.[row.place] === false) {
          row.skip(reader, true);
          continue;
        }
        const value = row.read(reader, wanted !== undefined);
        if (row.maxItems !== undefined) values[row.name] = appended(values[row.name], value);
        else if (value !== "") values[row.name] = value;
      } catch (error) {
        throw within(row.name, error);
      }
    }
    if (reader.pos !== end) throw new FieldError("is cut short");
    return values as Values<Fields>;
  }

  function writeFields(writer: Writer, values: unknown): void {
    if (!isObject(values)) throw new FieldError("must be an object");
    // Going through the keys that a value has is much quicker than looking up each field that it might have.
    const given: unknown[] = new Array(table.length);
    for (const name in values) {
      const place = places.get(name);
      if (place === undefined) throw new FieldError(`has the unknown field ${JSON.stringify(name.slice(0, 64))}`);
      given[place] = values[name];
    }
    // A class may give a field through a getter, which is no key.
    const isPlain = Object.getPrototypeOf(values) === Object.prototype;
    for (const { name, place, maxItems, write, tag } of table) {
      const value = isPlain ? given[place] : values[name];
      if (value === undefined || value === null || value === "") continue;
      try {
        if (maxItems === undefined) write(writer.uint32(tag), value);
        else for (const item of items(value, maxItems)) write(writer.uint32(tag), item);
      } catch (error) {
        throw within(name, error);
      }
    }
  }

  return {
    wireType: delimited,
    names: Object.keys(fields),
    readUntil,
    writeFields,
    read: (reader, strict) => readUntil(reader, reader.size() + reader.pos, strict ? all : undefined),
    skip: (reader) => readUntil(reader, reader.size() + reader.pos, none),
    write(writer, value) {
      writeFields(writer.fork(), value);
      writer.ldelim();
    },
  };
}

/** protobufjs gives 64-bit integers as Long objects where that package is installed. */
export function numberOf(value: number | { low: number; high: number }): number {
  return typeof value === "number" ? value : value.high * 2 ** 32 + (value.low >>> 0);
}

/** A varint of up to eight bytes is added up directly, which saves making a 64-bit object of it. */
function readInteger(reader: Reader): number {
  const { buf, pos, len } = reader;
  for (let place = pos, value = 0, unit = 1; place < len && place < pos + 8; place += 1, unit *= 0x80) {
    const byte = buf[place] ?? 0;
    value += (byte & 0x7f) * unit;
    if (byte >= 0x80) continue;
    reader.pos = place + 1;
    return value;
  }
  return numberOf(reader.int64());
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function string(isPlain: PlainTest, check: (value: string) => void): Field<string> {
  /** Steps over a plain text and gives its start. Any other is left unread. */
  function stepOverPlain(reader: Reader): number | undefined {
    const before = reader.pos;
    const end = reader.size() + reader.pos;
    const start = reader.pos;
    const plain = end <= reader.len && isPlain(reader.buf, start, end);
    reader.pos = plain ? end : before;
    return plain ? start : undefined;
  }
  function readAny(reader: Reader): string {
    const value = reader.stringVerify();
    check(value);
    return value;
  }
  return {
    wireType: delimited,
    read(reader) {
      const whole = latin1Of(reader);
      const start = whole === undefined ? undefined : stepOverPlain(reader);
      return whole === undefined || start === undefined ? readAny(reader) : whole.slice(start, reader.pos);
    },
    skip(reader) {
      if (stepOverPlain(reader) === undefined) readAny(reader);
    },
    write(writer, value) {
      if (typeof value !== "string") throw new FieldError("must be a string");
      check(value);
      // UTF-8 has no spelling for a lone surrogate, so one is stored as U+FFFD.
      writer.string(value.toWellFormed());
    },
  };
}

/** The message being read, one byte to a character. */
const latin1: { of: Reader | undefined; text: string | undefined } = { of: undefined, text: undefined };

/** Turning bytes into a string has a high fixed cost, so in Node it is paid once for a message and not for each field. */
function latin1Of(reader: Reader): string | undefined {
  if (latin1.of !== reader) {
    latin1.of = reader;
    latin1.text = NodeBuffer?.isBuffer(reader.buf) ? reader.buf.toString("latin1") : undefined;
  }
  return latin1.text;
}

function finite(value: unknown): number {
  if (typeof value === "number" && Number.isFinite(value)) return value;
  throw new FieldError("must be a finite number");
}

function items(value: unknown, maxItems: number): unknown[] {
  if (Array.isArray(value) && value.length <= maxItems) return value;
  throw tooMany(maxItems);
}

function tooMany(maxItems: number): FieldError {
  return new FieldError(`must be a list of at most ${maxItems} items`);
}

function appended(earlier: unknown, item: unknown): unknown[] {
  return Array.isArray(earlier) ? [...earlier, item] : [item];
}

function within(name: string, error: unknown): FieldError {
  const located = error instanceof FieldError ? error : new FieldError("is not valid protobuf");
  located.path.unshift(name);
  return located;
}
