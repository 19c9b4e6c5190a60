import { fileURLToPath } from "node:url";

/** The file of the `ledger` command, which hooks and service managers run to start the services. */
export const ledgerProgram = fileURLToPath(new URL("main.js", import.meta.url));
