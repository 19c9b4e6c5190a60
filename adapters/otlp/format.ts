import { readDocuments, wrongFormat } from "../../ingest/import/documents.js";
import type { ImportFormat } from "../../ingest/import/format.js";
import { LedgerError } from "../../proto/errors.js";
import { refused } from "../../proto/receipt.js";
import { Children } from "./children.js";
import { reduceSpans } from "./reduce.js";
import { spansOf } from "./spans.js";

/** OTLP's JSON: one trace request, or one to a line as the Collector's file exporter writes them. */
export const otlpFormat: ImportFormat = {
  async *read(path, importing) {
    const context = { ...importing, children: new Children() };
    let recognized = false;
    let found = 0;
    for await (const document of readDocuments(path, importing.onProgress)) {
      const { where } = document;
      if ("refusal" in document) {
        yield { where, candidate: document.refusal };
        continue;
      }
      const spans = spansOf(document.value);
      if (!spans && !recognized) throw wrongFormat(path, "otlp", document.value);
      recognized = true;
      if (!spans) yield { where, candidate: refused(new LedgerError("event_invalid", "this is not a trace request.")) };
      for (const { span, candidates } of reduceSpans(spans ?? [], context)) {
        found += 1;
        for (const candidate of candidates) yield { where: `${where}, span ${span.spanId ?? "with no id"}`, candidate };
      }
    }
    if (recognized && found === 0) {
      const remedy = "Turn on the framework's GenAI instrumentation, and export again";
      throw new LedgerError("file_unreadable", `${path} is OTLP, but holds no GenAI spans. ${remedy}.`);
    }
  },
};
