import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { listIfPresent } from "../../infra/files.js";

const folder = new URL("schemas/", import.meta.url);

/** The statements that made an earlier schema, if this version keeps them. */
export function earlierSchema(version: string | undefined): string | undefined {
  const name = listIfPresent(fileURLToPath(folder)).find((one) => one === `${version}.sql`);
  return name && readFileSync(new URL(name, folder), "utf8");
}
