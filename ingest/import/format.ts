import type { Home } from "../../infra/home.js";
import type { OnProgress } from "../../infra/user-files.js";
import type { Candidate } from "../admission.js";
import type { DigestContext } from "../aep/reduce.js";

export interface ImportContext extends DigestContext {
  readonly home: Home;
  readonly agent: string;
  readonly onProgress: OnProgress;
}

/** One thing read from a file, and where a person finds it, such as "line 7". */
export interface ImportItem {
  readonly where: string;
  /** "known" is for something that the log already holds from a better source. */
  readonly candidate: Candidate | "known";
}

/** One kind of file that `ledger import` reads. The same file must give the same event ids and source digests. */
export interface ImportFormat {
  read(path: string, context: ImportContext): AsyncIterable<ImportItem>;
}
