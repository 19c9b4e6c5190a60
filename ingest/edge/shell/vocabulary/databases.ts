// Databases, queues, and the frameworks that can empty them.
import { anyWord, type Program, type Programs, type Variant } from "./program.js";

const wipes = {
  class: "write_high",
  instead: "Change only the rows that you mean, or ask the user to reset the data.",
} as const;
const wipesWhen = (matching: RegExp): Program => ({
  class: "unclassified",
  operands: "text",
  dryRunFlags: "--dry-run --pretend",
  variants: [{ matching, ...wipes }],
});

const dumps: Program = {
  class: "data_export",
  variants: [{ flags: "--schema-only --no-data", class: "unclassified" }],
};

const table = String.raw`[\w."\`[\]]+`;
export const dropsData = new RegExp(
  [
    String.raw`\bdrop\s+(table|database|schema|owned|keyspace|column|user|role|tablespace|measurement)\b`,
    String.raw`\btruncate\s+[\w"\`]`,
    // A change with no WHERE, or with one that is always true, takes every row.
    String.raw`\b(delete\s+from\s+${table}|update\s+${table}\s+set\s(?:(?!\bwhere\b)[^;]){1,512}?)\s*(where\s+(1\s*=\s*1|true|1)\s*)?(;|$)`,
    // The same, through an ORM.
    String.raw`\.(delete|destroy)_all\b|\.all\(\)\.delete\(\)|\.drop_all\(|::truncate\(|\.drop_(database|collection)\(|\.delete_many\(\{\}\)`,
    String.raw`\bflush(all|db)\b|drop(Database|All\w+)|\.drop\(\)|\.(deleteMany|remove)\(\s*(\{\s*\})?\s*\)|\bdetach\s+delete\b`,
  ].join("|"),
  "i",
);
const client: Program = {
  class: "unclassified",
  takesQueries: true,
  escapes: /^(?:\.shell|\.system|\\!) (.+)/gm,
  variants: [
    { matching: /^:memory: /, prompts: "never" },
    { matching: dropsData, ...wipes },
    {
      matching:
        /(^|\s)(select|show|insert|update|delete|create|alter|pragma|explain|with|vacuum|\\\w|\.\w|--eval|-[celf]\b)/i,
      prompts: "never",
    },
  ],
  prompts: "always",
};

/** How each family's programs are told where to connect. What they are given besides is seldom a file. */
const postgres = (options: Program["options"] = {}): Partial<Program> => ({
  operands: "database",
  options: { "-h --host": "server", "-d --dbname": "database", "-p --port -U --username": "text", ...options },
});
const mysql: Partial<Program> = {
  operands: "text",
  options: {
    "-h --host": "server",
    "-e --execute -u --user -p -P --port -D --database": "text",
    "--defaults-file --defaults-extra-file": "read",
    "--result-file --tee": "write",
  },
};
const mongoOptions: Program["options"] = {
  "-h --host": "server",
  "--uri": "database",
  "--eval --port -u --username -p --password -d --db -c --collection -q --query": "text",
};

/** Tasks and scripts, such as `db:reset` or `drop-db`, whose names say that they empty a database. */
export const wipingTask: Variant = {
  matching:
    /(^|[ :])((db|database|schema|prisma|ecto|migrate|migration)[:._-](\w+:)?(drop|reset|wipe|purge|fresh|refresh|nuke|truncate_all|replant)|(drop|reset|wipe|nuke)[:_-](db|database))(:\w+)?( |$)/,
  ...wipes,
};

export const databasePrograms: Programs = {
  "psql, pgcli": {
    ...client,
    ...postgres({ "-c --command -v --set": "text", "-f --file": "read", "-o --output -L --log-file": "write" }),
  },
  "mysql, mariadb": { ...client, ...mysql },
  "mongosh, mongo": { ...client, first: { role: "database" }, options: { ...mongoOptions, "-f --file": "read" } },
  "sqlite3, duckdb": {
    ...client,
    first: { role: "read" },
    operands: "text",
    options: { "-c -cmd -separator": "text", "-init -f": "read" },
  },
  "sqlcmd, cqlsh, cypher-shell, clickhouse-client, clickhouse, cockroach, snowsql, bq query, wrangler d1 execute, turso db shell, heroku pg:psql":
    client,
  "redis-cli, valkey-cli": {
    class: "unclassified",
    takesQueries: true,
    operands: "text",
    options: { "-h": "server", "-u": "database", "-p -a -n": "text", "--eval": "read", "--rdb": "write" },
    variants: [{ matching: /(^|\s)(flush(all|db)|shutdown|(del|unlink) \0)(\s|$)/i, ...wipes }],
  },
  "prisma db execute, rails runner, rails r, rails console, rails c, artisan tinker, manage.py shell, manage.py dbshell":
    client,
  "dropdb, dropuser": { ...wipes, ...postgres() },
  "pg_dropcluster, pg_resetwal": wipes,
  mysqladmin: { ...wipesWhen(anyWord("drop shutdown")), ...mysql },
  pg_restore: { ...postgres(), operands: "read", class: "unclassified", variants: [{ flags: "-c --clean", ...wipes }] },
  mongorestore: { class: "unclassified", options: mongoOptions, variants: [{ flags: "--drop", ...wipes }] },
  "pg_dump, pg_dumpall": { ...dumps, ...postgres({ "-f --file": "write", "-t --table -n --schema -F": "text" }) },
  mysqldump: { ...dumps, ...mysql },
  "mongodump, mongoexport": { ...dumps, operands: "database", options: { ...mongoOptions, "-o --out": "write" } },
  etcdctl: wipesWhen(/(^| )del .*--(prefix|from-key)/),
  "kafka-topics, kafka-topics.sh, kafka-consumer-groups, kafka-consumer-groups.sh": wipesWhen(
    anyWord("--delete --execute"),
  ),
  "influx, rabbitmqctl, rabbitmqadmin, nats, celery": wipesWhen(
    anyWord("reset force_reset purge purge_queue delete delete_queue delete_vhost rm"),
  ),

  prisma: wipesWhen(/migrate reset|--force-reset|--accept-data-loss/),
  "rails, rake": {
    ...wipesWhen(
      /\bdb:(drop|reset|purge|truncate_all|migrate:reset|schema:load|structure:load|seed:replant|setup)\b|\bVERSION=0$/,
    ),
  },
  artisan: wipesWhen(anyWord("migrate:fresh migrate:refresh migrate:reset db:wipe")),
  "manage.py, django-admin, django": wipesWhen(/(^| )(flush|sqlflush|reset_db|reset_schema|migrate \w+ zero)( |$)/),
  "console, doctrine": wipesWhen(
    /doctrine:(database|schema):drop|orm:schema-tool:drop|doctrine:fixtures:load(?!.*--append)|\bd:[ds]:d\b/,
  ),
  "sequelize, sequelize-cli, typeorm, knex, drizzle-kit, mikro-orm, ace": wipesWhen(
    /db:(drop|wipe)|undo:all|schema:(drop|fresh)|migration:(fresh|reset|refresh)|rollback .*--all|push .*--force/,
  ),
  "alembic, flask": wipesWhen(/downgrade base/),
  flyway: wipesWhen(anyWord("clean")),
  liquibase: wipesWhen(/drop-?all/i),
  "diesel, sqlx, dbmate, goose, hasura, migrate, atlas, dotnet ef, dotnet-ef, cargo sqlx": wipesWhen(
    /(^| )(drop|reset|schema clean|down -?-?all|--down all|down-to 0|database update 0)( |$)/,
  ),
  mix: wipesWhen(/ecto\.(drop|reset)|ecto\.rollback .*--all/),
  "wp, drush": wipesWhen(/db (reset|drop|clean)|site empty|sql[:-]drop/),
};
