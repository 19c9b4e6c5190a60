import { detailsPartOf } from "../../ledger/details/format.js";
import { entryTable } from "./table.js";

/** The entries that refer to details or a prompt in the vault, whether or not those can still be read. */
export const detailEntries = entryTable({
  name: "detail_entries",
  columns: { log_index: "BIGINT" },
  rowsOfEntry: ({ index, event }) => (detailsPartOf(event) ? [{ log_index: index }] : []),
});
