import { resolve } from "node:path";
import { z } from "zod";
import { LedgerError } from "../proto/errors.js";
import { readIfPresent } from "./files.js";
import { type Home, newerFormat } from "./home.js";
import { parseYaml } from "./yaml.js";

const port = z.int().min(0).max(65535);

/** A section may be left out, or left empty when all its lines are commented out. */
const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.strictObject(shape));

const upstream = section({
  upstream: z.url({ protocol: /^https?$/ }).optional(),
  key: z.string().min(1).optional(),
  keyVariable: z.string().min(1).optional(),
});
const perMillion = z.number().min(0);
const price = z.strictObject({
  input: perMillion,
  output: perMillion,
  cacheRead: perMillion.optional(),
  cacheWrite: perMillion.optional(),
  cacheWrite1h: perMillion.optional(),
});

const gatewayShape = {
  proxy: z.url({ protocol: /^https?$/ }).optional(),
  fsync: z.boolean().default(false),
  /** US dollars for a million tokens, by model. */
  prices: z.preprocess((value) => value ?? {}, z.record(z.string(), price)),
};

/** Every other key of the section names a vendor. */
const gatewaySection = z
  .preprocess((value) => value ?? {}, z.object(gatewayShape).catchall(upstream))
  .transform(({ proxy, fsync, prices, ...vendors }) => ({ proxy, fsync, prices, vendors }));

const schema = z.strictObject({
  version: z.int().default(1),
  /** The address that the gateway, the bridge and NATS listen on. */
  host: z.string().min(1).default("127.0.0.1"),
  /** Names, besides addresses and localhost, that the bridge answers to. */
  hostNames: z.preprocess((value) => value ?? [], z.array(z.string().toLowerCase())),
  ports: section({ gateway: port.default(3210), bridge: port.default(3212), nats: port.default(3222) }),
  /** An existing server or cluster, and the files for TLS to it. */
  nats: section({
    url: z.string().optional(),
    caFile: z.string().optional(),
    certFile: z.string().optional(),
    keyFile: z.string().optional(),
  }),
  subjects: section({ keepDays: z.number().positive().default(7), keepMegabytes: z.int().positive().default(1024) }),
  gateway: gatewaySection,
  vault: section({
    capture: z.boolean().default(true),
    keepDays: z.number().positive().optional(),
    detailsDays: z.number().positive().default(90),
    maxMegabytes: z.int().min(1).max(256).default(128),
  }),
  /** A joined machine that has not been heard for this long is silent. */
  team: section({ silentSeconds: z.number().min(3).default(60) }),
  sql: section({
    timeoutSeconds: z.number().positive().default(30),
    memoryMegabytes: z.int().min(128).default(1024),
  }),
});

export type Config = z.infer<typeof schema>;
export type Ports = Config["ports"];

/** What config.yaml says of one vendor. */
export function vendorSettings({ vendors }: Config["gateway"], name: string): z.infer<typeof upstream> {
  return vendors[name] ?? {};
}

export function hasConfiguredKey(settings: Config["gateway"], name: string): boolean {
  const { key, keyVariable } = vendorSettings(settings, name);
  return Boolean(key || keyVariable);
}

/** Refuses a key under `gateway` that names no vendor. Only the adapters know the vendors, so `loadConfig` cannot. */
export function checkVendorNames(home: Home, config: Config, names: readonly string[]): void {
  if (Object.keys(config.gateway.vendors).every((name) => names.includes(name))) return;
  const known = z.strictObject({ ...Object.fromEntries(names.map((name) => [name, upstream])), ...gatewayShape });
  const source = { path: home.config, code: "config_invalid" } as const;
  parseYaml(readIfPresent(home.config)?.toString() ?? "", z.looseObject({ gateway: known }), source);
}

/** Reads config.yaml. `LEDGER_GATEWAY_PORT`, `LEDGER_BRIDGE_PORT`, `LEDGER_NATS_PORT` and `LEDGER_NATS_URL` override it. */
export function loadConfig(home: Home, env: NodeJS.ProcessEnv = process.env): Config {
  const text = readIfPresent(home.config)?.toString() ?? "";
  const source = { path: home.config, code: "config_invalid" } as const;
  const { version } = parseYaml(text, z.looseObject({ version: schema.shape.version }), source);
  if (version > 1) throw newerFormat(home.config, version);
  const config = parseYaml(text, schema, source);
  for (const name of ["gateway", "bridge", "nats"] as const) {
    const variable = `LEDGER_${name.toUpperCase()}_PORT`;
    if (!env[variable]) continue;
    const parsed = port.safeParse(Number(env[variable]));
    if (!parsed.success) throw new LedgerError("usage", `${variable} is not a port. Give a number from 0 to 65535.`);
    config.ports[name] = parsed.data;
  }
  // Services and commands run in different folders.
  for (const name of ["caFile", "certFile", "keyFile"] as const)
    config.nats[name] &&= resolve(home.root, config.nats[name]);
  config.nats.url = env.LEDGER_NATS_URL || config.nats.url;
  return config;
}
