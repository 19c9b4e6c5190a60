import { z } from "zod";
import { newId } from "../../../proto/ids.js";
import type { Fields } from "../capabilities/capability.js";
import { redacted } from "../credentials.js";
import { ProviderError } from "../failure.js";
import { bearer, exchange } from "../vendor-http.js";
import { type ToolAdapter, type ToolSettings, toolDispatch } from "./tool.js";

export interface OpenClawSettings extends ToolSettings {
  /** The gateway has no route that lists its tools, so `list` gives these. */
  readonly tools?: readonly string[] | undefined;
}

/** The tools of an OpenClaw gateway, through `POST /tools/invoke`. */
export function openClawTools(settings: OpenClawSettings): ToolAdapter {
  const vendor = { name: "OpenClaw", url: settings.url ?? "http://127.0.0.1:18789", headers: bearer };
  async function call(tool: string, args: Fields): Promise<unknown> {
    const dispatch = toolDispatch(settings);
    const body = { tool, args, idempotencyKey: newId("call") };
    const answer = z.object({ ok: z.literal(true), result: z.unknown().optional() });
    const { reply } = await exchange(vendor, dispatch, { path: "/tools/invoke", body, reply: answer });
    return redacted(reply.result, dispatch.redact);
  }
  return {
    type: "openclaw",
    list: async () => (settings.tools ?? []).map((name) => ({ name })),
    call,
    // The gateway checks the token first, so "no such tool" means that it took it.
    validate: () =>
      call(newId("absent"), {}).then(
        () => true,
        (error: unknown) => error instanceof ProviderError && error.circumstances.status === 404,
      ),
  };
}
