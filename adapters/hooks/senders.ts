// Chooses the program with which a hook's script posts its payload. scripts/handler.sh says how each is run.
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

export interface Sender {
  readonly kind: "perl" | "curl";
  /** A full path, so that nothing that the agent puts on its PATH can answer for the ledger. */
  readonly program: string;
}

/** The system's own Perl on Linux, else curl. Another Perl on the PATH may be a version manager's slow shim. */
export function findSender(path = ""): Sender | undefined {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
  const found = (name: string): string[] => folders.map((folder) => join(folder, name)).filter(existsSync);
  const knowsSockets = process.platform === "linux" && ["x64", "arm64"].includes(process.arch);
  if (knowsSockets && found("perl").includes("/usr/bin/perl")) return { kind: "perl", program: "/usr/bin/perl" };
  const curls = found("curl");
  const program = curls.find((one) => one === "/usr/bin/curl") ?? curls[0];
  return program === undefined ? undefined : { kind: "curl", program };
}
