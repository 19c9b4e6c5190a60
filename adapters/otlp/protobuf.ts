// The few fields of OTLP's trace messages that are read. The decoder skips the rest.
import protobuf from "protobufjs";
import { LedgerError } from "../../proto/errors.js";

const { root } = protobuf.parse(`
  syntax = "proto3";
  message Request { repeated ResourceSpans resource_spans = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scope_spans = 2; }
  message Resource { repeated KeyValue attributes = 1; }
  message ScopeSpans { repeated Span spans = 2; }
  message Span {
    bytes trace_id = 1; bytes span_id = 2; bytes parent_span_id = 4;
    fixed64 start_time_unix_nano = 7; fixed64 end_time_unix_nano = 8;
    repeated KeyValue attributes = 9; repeated SpanEvent events = 11; Status status = 15;
  }
  message SpanEvent { repeated KeyValue attributes = 3; }
  message Status { int32 code = 3; }
  message KeyValue { string key = 1; AnyValue value = 2; }
  message AnyValue {
    oneof value {
      string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4;
      Values array_value = 5; KeyValues kvlist_value = 6;
    }
  }
  message Values { repeated AnyValue values = 1; }
  message KeyValues { repeated KeyValue values = 1; }
  message Response { PartialSuccess partial_success = 1; }
  message PartialSuccess { int64 rejected_spans = 1; string error_message = 2; }
`);
const [request, response] = [root.lookupType("Request"), root.lookupType("Response")];

export interface TraceResponse {
  readonly partialSuccess?: { readonly rejectedSpans: number; readonly errorMessage: string };
}

/** Gives the request in the shape of OTLP's JSON, but for its ids, which stay bytes. */
export function decodeTraceRequest(bytes: Uint8Array): unknown {
  try {
    return request.toObject(request.decode(bytes), { longs: String, arrays: true });
  } catch {
    throw new LedgerError("frame_malformed", "this is not an OTLP trace request. Check the exporter's protocol.");
  }
}

export function encodeTraceResponse(answer: TraceResponse): Buffer {
  return Buffer.from(response.encode(response.fromObject(answer)).finish());
}
