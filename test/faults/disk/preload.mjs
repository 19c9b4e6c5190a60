// Loaded into the product with NODE_OPTIONS=--import. In each thread of the ledger service it stands between the code and
// node:fs: it springs the trap that the campaign has set, and notes what each fsync has made durable.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { relative } from "node:path";
import { DurableState } from "./durable.mjs";
import { fileKindOf } from "./sites.mjs";
import { Trap } from "./trap.mjs";

const [, script = "", service, plan] = process.argv;
if (/(process|tile-worker)\.js$/.test(script) && service === "ledger") intercept(JSON.parse(plan).home);

function intercept(home) {
  const trap = new Trap(home);
  const durable = new DurableState(home);
  durable.begin();
  const paths = new Map();
  let nested = false;

  /** Node's own functions call each other through the same exports, and so does this file. */
  function unseen(work) {
    const was = nested;
    nested = true;
    try {
      return work();
    } finally {
      nested = was;
    }
  }

  /** Runs what comes before an operation, and returns what comes after. Gives nothing for a file outside the log's. */
  function enter(operation, target, write) {
    const path = typeof target === "number" ? paths.get(target) : String(target);
    const file = !nested && path && operation && fileKindOf(relative(home, path));
    if (!file) return undefined;
    return unseen(() => {
      const site = `${operation} ${file}`;
      if (site === "write keys/checkpoint") trap.noteSigned(write.bytes);
      trap.pass(site, "before", write);
      const commit = operation === "sync" ? durable.capture(path) : undefined;
      return () =>
        unseen(() => {
          commit?.();
          trap.pass(site, "after");
        });
    });
  }

  function patch(name, describe) {
    const real = fs[name];
    fs[name] = (...args) => {
      const leave = enter(...describe(...args));
      const result = unseen(() => real(...args));
      leave?.();
      return result;
    };
  }

  async function around(operation, target, work) {
    const leave = enter(operation, target);
    const result = await work();
    leave?.();
    return result;
  }

  const { openSync, closeSync, fdatasync } = fs;
  const promises = { ...fs.promises };
  fs.openSync = (path, ...rest) => {
    const descriptor = openSync(path, ...rest);
    paths.set(descriptor, String(path));
    return descriptor;
  };
  fs.closeSync = (descriptor) => {
    paths.delete(descriptor);
    closeSync(descriptor);
  };
  const written = (descriptor, bytes, position) => ["write", descriptor, { descriptor, bytes, position }];
  patch("openSync", (path, flags = "r") => [flags !== "r" && "open", path]);
  patch("closeSync", (descriptor) => ["close", descriptor]);
  patch("readFileSync", (path) => ["read", path]);
  patch("writeSync", (descriptor, bytes, _offset, _length, position) => written(descriptor, bytes, position));
  patch("writevSync", (descriptor, parts, position) => written(descriptor, Buffer.concat(parts), position));
  patch("writeFileSync", (descriptor, data) => written(descriptor, Buffer.from(data), 0));
  patch("renameSync", (from) => ["rename", from]);
  patch("mkdirSync", (path) => ["mkdir", path]);
  patch("rmSync", (path) => ["remove", path]);
  fs.fdatasync = (descriptor, done) => {
    const sync = () => new Promise((resolve, reject) => fdatasync(descriptor, (e) => (e ? reject(e) : resolve())));
    around("sync", descriptor, sync).then(() => done(null), done);
  };
  fs.promises.unlink = (path) => around("remove", path, () => promises.unlink(path));
  fs.promises.rm = (path, options) => around("remove-all", path, () => promises.rm(path, options));
  fs.promises.open = async (path, ...rest) => {
    const handle = await promises.open(path, ...rest);
    const sync = handle.sync.bind(handle);
    return Object.assign(handle, { sync: () => around("sync", path, sync) });
  };
  syncBuiltinESMExports();
}
