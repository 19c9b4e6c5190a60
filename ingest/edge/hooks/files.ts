import { join } from "node:path";
import type { Home } from "../../../infra/home.js";

export function hooksFolder(home: Pick<Home, "root">): string {
  return join(home.root, "hooks");
}

/** Where one installed hook keeps its files. */
export function hookFiles(home: Pick<Home, "root">, id: string) {
  const folder = join(hooksFolder(home), id);
  return {
    folder,
    script: join(folder, "handler.sh"),
    fallback: join(folder, "fallback.mjs"),
    /** An HTTP header, so that the sender reads the token from here and never from its command line. */
    lease: join(folder, "lease"),
    metadata: join(folder, "install.json"),
    newestEntry: join(folder, "newest-entry"),
  } as const;
}
