import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";

export const shippedPythonSdk = fileURLToPath(new URL("../python", import.meta.url));

/** Lets Python import `evidence_ledger` with nothing installed. The user's own path comes first. */
export function withPythonSdk(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv & { PYTHONPATH: string } {
  const folders = (env.PYTHONPATH ? env.PYTHONPATH.split(delimiter) : []).filter(
    (folder) => folder !== shippedPythonSdk,
  );
  return { ...env, PYTHONPATH: [...folders, shippedPythonSdk].join(delimiter) };
}
