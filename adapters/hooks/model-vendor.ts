import type { VendorName } from "../../ingest/edge/gateway/vendor.js";
import { vendors } from "../vendors/list.js";

/** For a client that calls any vendor's models. Those of other makers are served over OpenAI's API. */
export function vendorOfModel(model = ""): VendorName {
  return vendors.find(({ models }) => models?.test(model))?.name ?? "openai";
}
