// No set of permissions is safe within one NATS account, because reply and deliver subjects go
// unchecked. So each kind of client has an account of its own.
import { subjects } from "../../proto/subjects.js";

/** A user handed out by `ledger nats credentials`. */
export type ClientUser = { user: string; role: "subscriber" } | { user: string; role: "publisher"; agent: string };

/** All that a subscriber may ask of JetStream: it can read the stream and keep consumers, never change it. */
const subscriberApi = [
  "$JS.API.INFO",
  "$JS.API.STREAM.NAMES",
  ...[
    "API.STREAM.INFO.%",
    "API.CONSUMER.CREATE.%",
    "API.CONSUMER.CREATE.%.>",
    "API.CONSUMER.DURABLE.CREATE.%.*",
    "API.CONSUMER.INFO.%.*",
    "API.CONSUMER.DELETE.%.*",
    "API.CONSUMER.MSG.NEXT.%.*",
    "ACK.%.>",
    // From nats-server 2.14, an ack may name a domain and an account before the stream.
    "ACK.*.*.%.>",
  ].map((subject) => `$JS.${subject.replace("%", subjects.stream)}`),
];

/** The `accounts` block of a nats-server configuration. */
export function brokerAccounts(clients: readonly ClientUser[], passwordOf: (user: string) => string): object {
  const login = (user: string): object => ({ user, password: passwordOf(user) });
  const publishers = clients.flatMap((client) =>
    client.role === "publisher"
      ? {
          ...login(client.user),
          permissions: {
            publish: { allow: [subjects.publish(client.agent)] },
            subscribe: { allow: [`${subjects.inboxPrefix(client.agent)}.>`] },
          },
        }
      : [],
  );
  // An account that first gains a user on reload has dead imports, so the ledger's own reader is always there.
  const subscribers = ["reader", ...clients.flatMap((client) => (client.role === "subscriber" ? client.user : []))];
  return {
    CORE: { jetstream: "enabled", users: [login("core")] },
    PUB: { users: [login("gate"), ...publishers] },
    OUT: {
      jetstream: "enabled",
      users: [login("out")],
      exports: [{ stream: "evidence.>" }, ...subscriberApi.map((service) => ({ service, response_type: "stream" }))],
    },
    SUB: {
      users: subscribers.map((user) => ({ ...login(user), permissions: { publish: { allow: subscriberApi } } })),
      imports: [
        { stream: { account: "OUT", subject: "evidence.>" } },
        ...subscriberApi.map((subject) => ({ service: { account: "OUT", subject } })),
      ],
    },
  };
}
