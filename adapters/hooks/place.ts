// Records where a hook's settings file is, so that the edge can check it in the background. The path is encrypted,
// because it reveals a project's name.

import * as z from "zod/mini";
import { hide, reveal } from "../../ingest/edge/hooks/hidden-path.js";
import { plainDigest } from "../../ledger/digests.js";
import { parsedJson } from "../../proto/json.js";
import type { Metadata } from "./metadata.js";
import { hookProviders } from "./providers.js";

const placeShape = z.object({
  /** The project's root, and the settings file. */
  root: z.string(),
  path: z.string(),
  /** The variables that said where the client's own settings are. */
  env: z.record(z.string(), z.string()),
});

export type Place = z.infer<typeof placeShape>;

const clientVariables = ["HOME", ...Object.values(hookProviders).flatMap(({ variables }) => variables)];

export function placeOf(root: string, path: string, env: NodeJS.ProcessEnv): Place {
  return {
    root,
    path,
    env: Object.fromEntries(clientVariables.flatMap((name) => (env[name] ? [[name, env[name]]] : []))),
  };
}

/** The same place gives the same text, so that installing again changes no file. */
export function hidePlace(digestKey: string, place: Place): string {
  const text = JSON.stringify(place);
  const occasion = plainDigest(text);
  return `${occasion} ${hide(Buffer.from(digestKey, "base64"), occasion, text)}`;
}

/** Returns undefined for a hook installed by the first release, which did not record its place. */
export function placeIn({ digestKey, where = "" }: Metadata): Place | undefined {
  const [occasion = "", hidden = ""] = where.split(" ");
  return placeShape.safeParse(parsedJson(reveal(Buffer.from(digestKey, "base64"), occasion, hidden))).data;
}
