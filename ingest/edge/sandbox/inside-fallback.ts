// Stands in for a hook's fallback inside a sandbox, where there is no spool and no key. The wrapper runs the real
// one. This file is copied to the hook's folder, so it imports nothing but Node's own modules.
import { request } from "node:http";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";

const folder = dirname(fileURLToPath(import.meta.url));
// A socket's path may be only about 100 bytes, so it is given from its own folder.
process.chdir(`${folder}/../../run`);
const headers = {
  authorization: `Bearer ${basename(folder)}`,
  "ledger-arguments": encodeURIComponent(JSON.stringify(process.argv.slice(2))),
};
const asked = request({ socketPath: "ingest.sock", method: "POST", path: "/fallback", headers }, (reply) => {
  if (reply.statusCode === 200) reply.pipe(process.stdout);
  else process.exit(1);
});
process.stdin.pipe(asked);
