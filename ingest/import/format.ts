import type { Home } from "../../infra/home.js";
import type { OnProgress } from "../../infra/user-files.js";
import type { VaultWriter } from "../../ledger/vault/writer.js";
import type { Candidate } from "../admission.js";
import type { DigestContext } from "../aep/reduce.js";

export interface ImportContext extends DigestContext {
  readonly home: Home;
  readonly agent: string;
  readonly onProgress: OnProgress;
  /** Where details go, if they are to be kept. */
  readonly vault?: Pick<VaultWriter, "store"> | undefined;
}

/** One thing read from a file, and where a person finds it, such as "line 7". */
export interface ImportItem {
  readonly where: string;
  /** "known" is for something that the log already holds from a better source. */
  readonly candidate: Candidate | "known";
}

/** One kind of file that `ledger import` reads. The same file must give the same event ids and source digests. */
export interface ImportFormat {
  /** How much there is to read, for a format that also takes a folder. */
  bytesIn?(path: string): number;
  read(path: string, context: ImportContext): AsyncIterable<ImportItem>;
}
