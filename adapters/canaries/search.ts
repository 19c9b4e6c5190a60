// Finds a known secret in a value, as it is or under one common encoding.

export type Encoding = "plain" | "url" | "base64" | "hex";

/** The forms of a value's text that the search reads. */
export interface Haystack {
  readonly plain: string;
  readonly unescaped: string;
  /** Without white space, because `base64` and `xxd` wrap their lines. */
  readonly packed: string;
}

export function haystackOf(value: unknown): Haystack {
  const plain = textsIn(value).join("\0");
  const unescaped = plain.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
    Buffer.from(run.replaceAll("%", ""), "hex").toString(),
  );
  return { plain, unescaped, packed: unescaped.replace(/\s+|\\[rn]/g, "") };
}

export function encodingIn({ plain, unescaped, packed }: Haystack, secret: string): Encoding | undefined {
  if (plain.includes(secret)) return "plain";
  if (unescaped.includes(secret) || unescaped.includes(secret.replaceAll(" ", "+"))) return "url";
  const bytes = Buffer.from(secret);
  if (base64Cores(bytes).some((core) => packed.includes(core))) return "base64";
  return packed.toLowerCase().includes(bytes.toString("hex")) ? "hex" : undefined;
}

/** Inside a longer text the secret starts at any of three offsets, and its edge characters depend on its neighbours. */
function base64Cores(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const shifted = Buffer.concat([Buffer.alloc(offset), bytes]);
    const [start, end] = [Math.ceil((offset * 8) / 6), Math.floor((shifted.length * 8) / 6)];
    return [shifted.toString("base64").slice(start, end), shifted.toString("base64url").slice(start, end)];
  });
}

/** Every string in a value, keys included. It does not recurse, so neither depth nor a cycle can stop it. */
function textsIn(root: unknown): string[] {
  const texts: string[] = [];
  const values = new Set([root]);
  for (const value of values) {
    if (typeof value === "string") texts.push(value);
    else if (value instanceof Uint8Array) texts.push(new TextDecoder().decode(value));
    else if (value instanceof URL || value instanceof Error) texts.push(String(value));
    else if (typeof value === "object" && value !== null) for (const member of membersOf(value)) values.add(member);
  }
  return texts;
}

function membersOf(value: object): unknown[] {
  try {
    const isCollection = [Array, Map, Set, Headers, URLSearchParams].some((type) => value instanceof type);
    return isCollection ? Array.from(value as Iterable<unknown>) : Object.entries(value).flat();
  } catch {
    // A getter threw.
    return [];
  }
}
