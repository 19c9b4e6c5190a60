/**
 * RFC 8785 canonical JSON, extended so that it never throws on data: a lone surrogate is escaped,
 * a BigInt is written in digits, and a circular or very deep value is replaced by a marker.
 * `standIn` may swap each object for another value before it is written.
 */
export function canonicalJson(value: unknown, standIn?: StandIn): string {
  return write(value, [], standIn) ?? "null";
}

type StandIn = (value: object) => unknown;

const maxDepth = 256;

function write(value: unknown, ancestors: object[], standIn?: StandIn): string | undefined {
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (ancestors.includes(value)) return '"[circular]"';
  if (ancestors.length >= maxDepth) return '"[too deep]"';
  ancestors.push(value);
  const other = standIn ? standIn(value) : value;
  const text = other === value ? writeObject(value, ancestors, standIn) : write(other, ancestors, standIn);
  ancestors.pop();
  return text;
}

function writeObject(value: object, ancestors: object[], standIn?: StandIn): string | undefined {
  if ("toJSON" in value && typeof value.toJSON === "function") return write(value.toJSON(), ancestors, standIn);
  if (Array.isArray(value))
    return `[${Array.from(value, (item) => write(item, ancestors, standIn) ?? "null").join(",")}]`;
  const members: string[] = [];
  for (const key of Object.keys(value).sort()) {
    const member = write(Reflect.get(value, key), ancestors, standIn);
    if (member !== undefined) members.push(`${JSON.stringify(key)}:${member}`);
  }
  return `{${members.join(",")}}`;
}
