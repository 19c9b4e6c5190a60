// The names of people and machines are content: each is a part in the vault, to which its record refers.
import * as z from "zod/mini";
import type { Home } from "../../infra/home.js";
import type { Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { parsedJson } from "../../proto/json.js";
import type { OpenPart } from "../details/steps.js";
import type { Team } from "../state/machines.js";
import type { VaultReader } from "../vault/reader.js";
import { VaultWriter } from "../vault/writer.js";

export const nameRole = "name";

const nameShape = z.object({
  name: z.string(),
  /** What a CI job's variables claimed. Nothing has checked it. */
  ci: z.optional(z.object({ provider: z.string(), repository: z.string(), run: z.string() })),
});

export type Name = z.infer<typeof nameShape>;

/** Stores a name under its person's id, even where the vault captures nothing else, and gives the record that refers to it. */
export async function withName(home: Home, event: Event, person: string, name: Name): Promise<Event> {
  const vault = new VaultWriter(home, 4096);
  const content = vault.store({ actionId: person }, nameRole, JSON.stringify(name), { verbatim: true });
  await vault.sync();
  return { ...event, actionId: person, content: [content] };
}

/** Nothing once the name is erased, or while the vault is locked. */
export function nameIn(vault: { readonly read: OpenPart }, entry: Entry | undefined): Name | undefined {
  const content = entry?.event.content?.find(({ role }) => role === nameRole);
  const reading = entry && content && vault.read(entry, content);
  return reading?.state === "present" ? nameShape.safeParse(parsedJson(reading.bytes)).data : undefined;
}

/** Each person's id by their email address, for those whose name can be read. */
export function peopleByEmail(vault: Pick<VaultReader, "read">, { people }: Team): Map<string, string> {
  return new Map(
    [...people].flatMap(([id, entry]) => {
      const email = nameIn(vault, entry)?.name;
      return email === undefined ? [] : [[email, id] as const];
    }),
  );
}
