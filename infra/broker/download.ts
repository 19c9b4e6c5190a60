import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { httpRequest } from "../http-client.js";
import { brokerVersion, cachedBroker, findProgram } from "./program.js";

const run = promisify(execFile);
const release = "v2.15.1";
const releasesUrl = "https://github.com/nats-io/nats-server/releases/download";
const maxDownloadBytes = 128 * 1024 * 1024;

/** Fetches nats-server into the cache, without root: the distribution's package, else the makers' release. */
export async function downloadBroker(env: NodeJS.ProcessEnv, say: (message: string) => void): Promise<string> {
  const target = cachedBroker(env);
  const mirror = env.LEDGER_NATS_RELEASES_URL;
  const sources = [
    ...(!mirror && findProgram("apt-get", env) ? [{ name: "your distribution's packages", get: fromApt }] : []),
    { name: mirror ?? releasesUrl, get: (folder: string) => fromRelease(mirror ?? releasesUrl, folder) },
  ];
  mkdirSync(dirname(target), { recursive: true });
  const failures: string[] = [];
  for (const { name, get } of sources) {
    say(`nats-server is not installed. Fetching it from ${name} into ${dirname(target)}.`);
    const folder = mkdtempSync(`${target}-`);
    try {
      const program = await get(folder);
      brokerVersion(program);
      renameSync(program, target);
      return target;
    } catch (error) {
      failures.push(`${name}: ${messageOf(error).trim()}`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
  throw new LedgerError(
    "broker_missing",
    `could not fetch nats-server (${failures.join("; ")}). Install it, or set LEDGER_NATS_SERVER.`,
  );
}

/** apt checks the package against the distribution's signed index. Its state is kept private, so no root is needed. */
async function fromApt(folder: string): Promise<string> {
  for (const part of ["lists/partial", "cache/archives/partial"]) mkdirSync(join(folder, part), { recursive: true });
  const options = [
    `Dir::State::Lists=${folder}/lists`,
    `Dir::Cache=${folder}/cache`,
    `APT::Sandbox::User=${userInfo().username}`,
  ];
  const apt = (...args: string[]) =>
    run("apt-get", ["-qq", ...options.flatMap((option) => ["-o", option]), ...args], { cwd: folder });
  // One unreachable third-party source fails the update, yet leaves the distribution's lists usable.
  await apt("update").catch(() => {});
  await apt("download", "nats-server");
  const [archive = ""] = readdirSync(folder).filter((name) => name.endsWith(".deb"));
  await run("dpkg-deb", ["-x", archive, "root"], { cwd: folder });
  return join(folder, "root/usr/sbin/nats-server");
}

async function fromRelease(baseUrl: string, folder: string): Promise<string> {
  const name = `nats-server-${release}-${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const archive = `${name}.tar.gz`;
  const [sums, bytes] = await Promise.all([
    get(`${baseUrl}/${release}/SHA256SUMS`),
    get(`${baseUrl}/${release}/${archive}`),
  ]);
  const published = sums
    .toString()
    .split("\n")
    .find((line) => line.trim().endsWith(archive))
    ?.split(" ")[0];
  if (hash("sha256", bytes) !== published) throw new Error(`${archive} does not match its published checksum`);
  writeFileSync(join(folder, archive), bytes);
  await run("tar", ["-xzf", archive, `${name}/nats-server`], { cwd: folder });
  return join(folder, name, "nats-server");
}

/** A failure of the network or of the server is tried twice more. */
async function get(url: string): Promise<Buffer> {
  const { default: retry, AbortError } = await import("p-retry");
  const attempt = async (): Promise<Buffer> => {
    const signal = AbortSignal.timeout(120_000);
    const { status, body } = await httpRequest(url, {
      signal,
      maxReplyBytes: maxDownloadBytes,
      followsRedirects: true,
    });
    if (status === 200) return body;
    const error = new Error(`${url} answered ${status}`);
    throw status >= 500 ? error : new AbortError(error);
  };
  const shouldRetry = ({ error }: { error: Error }): boolean =>
    !hasCode(error, "timed_out", "too_large", "bad_redirect");
  return retry(attempt, { retries: 2, minTimeout: 250, shouldRetry });
}
