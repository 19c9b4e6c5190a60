import { rmSync } from "node:fs";
import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import type { Config } from "../infra/config.js";
import type { SignedLog } from "../ledger/log/open.js";
import { messageOf } from "../proto/errors.js";
import { Projection } from "./projection.js";
import { memoryLimits } from "./sql/memory.js";

export interface Database {
  readonly instance: DuckDBInstance;
  /** The projection's own connection. */
  readonly connection: DuckDBConnection;
  readonly projection: Projection;
  close(): void;
}

type Signed = Pick<SignedLog, "log" | "checkpoint">;

/** Opens the tables at `path`. If they are damaged, or not this log's, it starts them over: they are only derived. */
export async function openDatabase(path: string, signed: Signed, settings: Config["sql"]): Promise<Database> {
  try {
    return await openAsItIs(path, signed, settings);
  } catch (error) {
    if (messageOf(error).includes("Could not set lock")) throw error;
    removeDatabase(path);
    return openAsItIs(path, signed, settings);
  }
}

/** From here on, no statement can reach a file, the network or a setting. */
export async function lockDown({ connection }: Pick<Database, "connection">): Promise<void> {
  await connection.run("SET enable_external_access = false; SET lock_configuration = true");
}

function removeDatabase(path: string): void {
  for (const file of [path, `${path}.wal`]) rmSync(file, { force: true });
}

export async function connectTo(
  path: string,
  settings: Config["sql"],
): Promise<Pick<Database, "instance" | "connection">> {
  const instance = await DuckDBInstance.create(path, {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    allow_community_extensions: "false",
    // Each checkpoint compresses the newest rows again.
    checkpoint_threshold: "64MiB",
    memory_limit: `${memoryLimits(settings).duckdb}MiB`,
  });
  const connection = await instance.connect();
  await connection.run("SET GLOBAL TimeZone = 'UTC'");
  return { instance, connection };
}

async function openAsItIs(path: string, { log, checkpoint }: Signed, settings: Config["sql"]): Promise<Database> {
  const { instance, connection } = await connectTo(path, settings);
  const close = (): void => {
    connection.closeSync();
    instance.closeSync();
  };
  try {
    const projection = await Projection.open(connection, checkpoint.origin, log);
    if (!projection) throw new Error("the tables are of another log or another schema");
    return { instance, connection, projection, close };
  } catch (error) {
    close();
    throw error;
  }
}
