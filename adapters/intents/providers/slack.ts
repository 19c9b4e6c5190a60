import { z } from "zod";
import { communicationSend } from "../capabilities/communication.js";
import type { Dispatch } from "../credentials.js";
import { invalid, ProviderError } from "../failure.js";
import { defineProvider } from "../manifest.js";
import { type Completion, type Evidence, implement, type Provider } from "../provider.js";
import { bearer, type Exchange, exchange } from "../vendor-http.js";
import { clockSkewMillis, mapped, type ProviderSettings } from "./settings.js";

export interface SlackSettings extends ProviderSettings {
  /** Conversation ids, such as C0123456789, by identity. */
  readonly conversations: Readonly<Record<string, string>>;
}

type Input = z.infer<typeof communicationSend.input>;
type Output = z.infer<typeof communicationSend.output>;

const eventType = "evidence_ledger_intent";
const maxCharacters = 40_000;
const credentialErrors = ["invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"];
/** Slack may have done the work before it failed with one of these. */
const uncertainErrors = ["internal_error", "fatal_error", "service_unavailable", "request_timeout"];

const pageSchema = z.object({
  messages: z.array(
    z.object({
      ts: z.string(),
      metadata: z.object({ event_payload: z.object({ key: z.unknown() }).partial().nullish() }).nullish(),
    }),
  ),
  has_more: z.boolean().optional(),
  response_metadata: z.object({ next_cursor: z.string().optional() }).optional(),
});

/** `communication.send` on Slack. The marker travels in each message's metadata. */
export function slackProvider(settings: SlackSettings): Provider {
  const { id = "slack", url = "https://slack.com/api", credential, timeoutMillis, conversations } = settings;
  const vendor = { name: "Slack", url, headers: bearer };

  /** Slack reports most errors as 200 with `ok: false`. */
  async function ask<Reply>(dispatch: Dispatch, wanted: Exchange<Reply>): Promise<Reply> {
    const refusal = z.object({ ok: z.literal(false), error: z.string() });
    const answer = z.union([refusal, wanted.reply.transform((reply) => ({ ok: true as const, reply }))]);
    const { reply } = await exchange(vendor, dispatch, { ...wanted, reply: answer });
    if (reply.ok) return reply.reply;
    const uncertain = uncertainErrors.includes(reply.error);
    const transient = uncertain || /^rate_?limited$/.test(reply.error);
    const other = credentialErrors.includes(reply.error) ? "credential_unavailable" : "execution_failed";
    const message = `Slack answered ${dispatch.redact(reply.error)}.`;
    throw new ProviderError(transient ? "provider_unavailable" : other, message, { uncertain, answered: !uncertain });
  }

  const channelOf = (recipient: string): string => mapped(conversations, recipient, `${id}'s conversations`);

  function placesOf({ recipients = [], thread }: Partial<Input>): { channels: string[]; parent?: string } {
    const channels = [...new Set(recipients.map(channelOf))];
    if (thread === undefined) return { channels };
    const [, owner, channel, parent] = /^resource:\/\/([^/]+)\/(\w+)\/(\d+\.\d+)(\/\d+\.\d+)?$/.exec(thread) ?? [];
    if (owner === id && channels.length === 1 && channels[0] === channel) return { channels, parent };
    throw invalid("the thread is not in the recipient's conversation. Give the message.ref of a message sent there.");
  }

  /** `posted` has a message's time by its channel. */
  function completion(
    facts: Partial<Input>,
    posted: ReadonlyMap<string, string>,
    type: Evidence["type"],
    whyNot: (channel: string) => string,
  ): Completion<Output> {
    const { recipients = [] } = facts;
    const [channel, ts] = [...posted][0] ?? [];
    const ref = [`resource://${id}`, channel, placesOf(facts).parent, ts].filter(Boolean).join("/");
    const accepted = recipients.filter((recipient) => posted.has(channelOf(recipient)));
    const rejected = recipients
      .filter((recipient) => !accepted.includes(recipient))
      .map((recipient) => ({ recipient, reason: whyNot(channelOf(recipient)) }));
    const partly = rejected.length > 0;
    return {
      output: { message: { ref }, accepted_recipients: accepted, ...(partly && { rejected_recipients: rejected }) },
      evidence: { type, resource: ref },
      warnings: partly ? ["recipients_rejected"] : [],
    };
  }

  const send = implement(communicationSend, {
    profiles: ["chat"],
    traits: ["threading"],
    target: (facts) => `resource://${id}/${placesOf(facts).channels.join(",")}`,

    async execute(input, call) {
      const { channels, parent } = placesOf(input);
      const message = {
        ...{ text: textOf(input), thread_ts: parent, mrkdwn: false, parse: "none", link_names: false },
        metadata: { event_type: eventType, event_payload: { key: call.marker } },
      };
      const posted = new Map<string, string>();
      const refusals = new Map<string, ProviderError>();
      for (const channel of channels) {
        const post = { path: "/chat.postMessage", body: { channel, ...message }, reply: z.object({ ts: z.string() }) };
        try {
          posted.set(channel, (await ask(call, post)).ts);
        } catch (error) {
          if (!(error instanceof ProviderError) || error.circumstances.uncertain) throw error;
          refusals.set(channel, error);
        }
      }
      if (posted.size === 0) throw [...refusals.values()][0];
      return completion(input, posted, "provider_receipt", (channel) => refusals.get(channel)?.message ?? "refused");
    },

    async reconcile(facts, call) {
      const { channels, parent } = placesOf(facts);
      const posted = new Map<string, string>();
      const oldest = `${Math.floor((call.attempt.from - clockSkewMillis) / 1000)}`;
      // History comes newest first, so without an end a busy channel would bury the message.
      const latest = `${Math.ceil((call.attempt.until + clockSkewMillis) / 1000)}`;
      const path = parent ? "/conversations.replies" : "/conversations.history";
      for (const channel of channels) {
        let cursor: string | undefined;
        do {
          const form = { channel, ts: parent, oldest, latest, cursor, limit: "200", include_all_metadata: "true" };
          const page = await ask(call, { path, form, reply: pageSchema });
          const ours = page.messages.find(({ metadata }) => metadata?.event_payload?.key === call.marker);
          cursor = page.response_metadata?.next_cursor;
          if (ours) posted.set(channel, ours.ts);
          else if (page.has_more && !cursor) throw new ProviderError("execution_failed", "Slack withheld a page.");
        } while (cursor && !posted.has(channel));
      }
      if (posted.size === 0 || (posted.size < channels.length && !call.settled)) return undefined;
      return completion(facts, posted, "state_observation", () => "it never arrived");
    },
  });

  const health = async (dispatch: Dispatch): Promise<void> =>
    void (await ask(dispatch, { path: "/auth.test", body: {}, reply: z.object({ ok: z.literal(true) }) }));
  return defineProvider({ id, credential, timeoutMillis, implements: [send], health });
}

/** Escaped, `<!channel>` and `<@U1>` are text. Unescaped, they notify people. */
function textOf({ subject, content, data }: Input): string {
  const parts = [subject, content, data && JSON.stringify(data, null, 2)].filter(Boolean);
  const text = parts.join("\n\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  if (text.trim() !== "" && text.length <= maxCharacters) return text;
  throw invalid(`Slack takes a message of 1 to ${maxCharacters} characters, and would cut a longer one. Split it.`);
}
