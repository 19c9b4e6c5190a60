import type { Fields } from "../capabilities/capability.js";
import type { VendorApi, VendorReply, VendorRequest } from "./vendor.js";

export interface SimulatedSlack extends VendorApi {
  /** What was posted, oldest first. */
  readonly messages: (Fields & { ts: string })[];
}

/** Slack, with pages of 15 messages as some apps get. A channel whose id starts with CX does not exist. */
export function simulatedSlack(): SimulatedSlack {
  const messages: SimulatedSlack["messages"] = [];
  const pageSize = 15;

  function page({ query }: VendorRequest, found: SimulatedSlack["messages"]): VendorReply {
    const inRange = (ts: number): boolean =>
      ts > Number(query.get("oldest")) && ts < Number(query.get("latest") ?? 1e12);
    const wanted = found.filter(({ channel, ts }) => channel === query.get("channel") && inRange(Number(ts)));
    const start = Number(query.get("cursor"));
    const has_more = start + pageSize < wanted.length;
    const shown = wanted
      .slice(start, start + pageSize)
      .map((message) => (query.get("include_all_metadata") === "true" ? message : { ...message, metadata: undefined }));
    const response_metadata = { next_cursor: has_more ? `${start + pageSize}` : "" };
    return { body: { ok: true, messages: shown, has_more, response_metadata } };
  }

  return {
    messages,
    writes: ({ path }) => path === "/chat.postMessage",
    answer(request) {
      const { path, body, query } = request;
      if (path === "/auth.test") return { body: { ok: true } };
      if (path === "/conversations.history") return page(request, messages.filter((one) => !one.thread_ts).reverse());
      if (path === "/conversations.replies")
        return page(
          request,
          messages.filter(({ ts, thread_ts }) => (thread_ts ?? ts) === query.get("ts")),
        );
      if (path !== "/chat.postMessage") return { body: { ok: false, error: "unknown_method" } };
      if (`${body.channel}`.startsWith("CX")) return { body: { ok: false, error: "channel_not_found" } };
      const ts = `${Math.floor(Date.now() / 1000)}.${`${messages.length + 1}`.padStart(6, "0")}`;
      messages.push({ ...body, ts });
      return { body: { ok: true, channel: body.channel, ts } };
    },
  };
}
