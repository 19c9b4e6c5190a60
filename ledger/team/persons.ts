// How a person enters the team: by an email address, for which the log gets a random id.
import { randomBytes } from "node:crypto";
import type { Home } from "../../infra/home.js";
import type { Event } from "../../proto/event.js";
import { teamEvent } from "../state/machines.js";
import { withName } from "./names.js";

/** Normalises an email address. It returns undefined if the text is not one. */
export function emailOf(text: string): string | undefined {
  const email = text.trim().toLowerCase();
  return /^[^\s@*?[!"\p{C}]{1,64}@[^\s@*?["\p{C}]{1,190}$/u.test(email) ? email : undefined;
}

/** Makes a new person, who becomes part of the team once `event` is logged. */
export async function newPerson(home: Home, email: string): Promise<{ person: string; event: Event }> {
  const person = `per_${randomBytes(8).toString("hex")}`;
  const added = teamEvent({ change: "person_added", person });
  return { person, event: await withName(home, added, person, { name: email }) };
}
