import { isObject } from "../../proto/fields.js";
import { objectIn, objectsIn } from "../vendors/document.js";

export type Attributes = Readonly<Record<string, unknown>>;

/** A span, the same whether it came as JSON or as protobuf. An id that is not valid is absent. */
export interface Span {
  readonly traceId: string | undefined;
  readonly spanId: string | undefined;
  readonly parentSpanId: string | undefined;
  readonly startMicros: number | undefined;
  readonly endMicros: number | undefined;
  readonly failed: boolean;
  readonly exceptionType: unknown;
  readonly attributes: Attributes;
  readonly resource: Attributes;
}

/** The spans of an ExportTraceServiceRequest, or nothing if the value is not one. Grafana Tempo keeps OTLP's older names. */
export function spansOf(request: unknown): Span[] | undefined {
  const { resourceSpans, batches } = objectIn(objectIn(request).trace ?? request);
  const resources = resourceSpans ?? batches;
  if (!Array.isArray(resources)) return undefined;
  return objectsIn(resources).flatMap(({ resource, scopeSpans, instrumentationLibrarySpans }) => {
    const shared = attributesOf(isObject(resource) && resource.attributes);
    const scopes = objectsIn(scopeSpans ?? instrumentationLibrarySpans);
    return scopes.flatMap(({ spans }) => objectsIn(spans).map((span) => spanOf(span, shared)));
  });
}

function spanOf(span: Record<string, unknown>, resource: Attributes): Span {
  const code = isObject(span.status) && span.status.code;
  const exceptions = objectsIn(span.events).map((event) => attributesOf(event.attributes)["exception.type"]);
  return {
    traceId: idOf(span.traceId, 16),
    spanId: idOf(span.spanId, 8),
    parentSpanId: idOf(span.parentSpanId, 8),
    startMicros: microsOf(span.startTimeUnixNano),
    endMicros: microsOf(span.endTimeUnixNano),
    failed: /^(2|(STATUS_CODE_)?ERROR)$/i.test(String(code)),
    exceptionType: exceptions.findLast(Boolean),
    attributes: attributesOf(span.attributes),
    resource,
  };
}

/** OTLP's JSON spells an id in hex. A generic protobuf-to-JSON printer gives base64, which the length tells apart. */
function idOf(value: unknown, bytes: number): string | undefined {
  const text = value instanceof Uint8Array ? Buffer.from(value).toString("hex") : value;
  if (typeof text !== "string") return undefined;
  const isBase64 = text.endsWith("=") && text.length === Math.ceil(bytes / 3) * 4;
  const hex = isBase64 ? Buffer.from(text, "base64").toString("hex") : text.toLowerCase();
  return hex.length === 2 * bytes && /^0*[1-9a-f][0-9a-f]*$/.test(hex) ? hex : undefined;
}

function microsOf(nanos: unknown): number | undefined {
  const micros = typeof nanos === "string" ? Number(nanos.slice(0, -3)) : Math.round(Number(nanos) / 1000);
  return Number.isSafeInteger(micros) && micros > 0 ? micros : undefined;
}

function attributesOf(list: unknown, depth = 0): Attributes {
  return Object.fromEntries(objectsIn(list).map(({ key, value }) => [key, plain(value, depth)]));
}

function plain(value: unknown, depth: number): unknown {
  if (!isObject(value) || depth > 64) return undefined;
  const { stringValue, boolValue, intValue, doubleValue, arrayValue, kvlistValue } = value;
  if (isObject(arrayValue)) return objectsIn(arrayValue.values).map((item) => plain(item, depth + 1));
  if (isObject(kvlistValue)) return attributesOf(kvlistValue.values, depth + 1);
  const number = intValue ?? doubleValue ?? undefined;
  return number === undefined ? (stringValue ?? boolValue) : Number(number);
}
