import { type Candidate, candidateOf } from "../../ingest/admission.js";
import { readDocuments, wrongFormat } from "../../ingest/import/documents.js";
import type { ImportFormat } from "../../ingest/import/format.js";
import { LedgerError } from "../../proto/errors.js";
import { encodeEvent } from "../../proto/event.js";
import { refused } from "../../proto/receipt.js";
import { OaievalLog } from "./oaieval.js";
import { listedSamples } from "./results.js";
import { invalidSample, type Sample, sampleEvent } from "./sample.js";

/** `oaieval` logs, the hosted API's output items, and `{ run_id, results }`. */
export const evalsFormat: ImportFormat = {
  async *read(path, { origin, onProgress }) {
    const log = new OaievalLog();
    let recognized = false;
    let samples = 0;
    const candidateFor = (read: () => Sample): Candidate => {
      samples += 1;
      return candidateOf(() => ({ bytes: encodeEvent(sampleEvent(read(), origin)) }));
    };

    for await (const document of readDocuments(path, onProgress)) {
      const { where } = document;
      if ("refusal" in document) {
        yield { where, candidate: document.refusal };
        continue;
      }
      const listed = listedSamples(document.value);
      for (const { label, read } of listed ?? []) yield { where: `${where}, ${label}`, candidate: candidateFor(read) };
      try {
        if (!listed && !log.add(where, document.value)) throw invalidSample("this is not part of an evaluation");
        recognized = true;
      } catch (error) {
        if (!recognized) throw wrongFormat(path, "openai-evals", document.value);
        yield { where, candidate: refused(error) };
      }
    }
    for (const { where, read } of log.samples()) yield { where, candidate: candidateFor(read) };
    if (recognized && samples === 0)
      throw new LedgerError("file_unreadable", `${path} is an evaluation with no samples. Import the run's full log.`);
  },
};
