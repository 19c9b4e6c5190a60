// What a step sends away from the machine.
import { isKnown, type Step, unknown } from "../shell/step.js";
import type { StepContext } from "./step-context.js";

const webClient = /^(curl|wget|http|https|xh|invoke-webrequest|iwr|invoke-restmethod|irm)$/;
const bodyFlag = /^(-[sSLfkviX]{0,8}[dFT]|--(data|form|json|upload-file|post-data|post-file|body)|-(Body|InFile)$)/;
const sendingVerb =
  /(^|[_-])(send|post|create|upload|publish|write|comment|reply|add|put|push|share|submit|update|insert|append|email|store|save)([_-]|$)/;

export const isWebClient = ({ name }: Step): boolean => webClient.test(name);

export const isLoopback = (host: string): boolean =>
  /^(localhost|.*\.localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])$/.test(host);

/** Whether the step's input leaves the agent, for a host or an MCP server. */
export function isOutgoing({ step, call }: StepContext): boolean {
  return (
    step.hosts.length > 0 || call.mcp !== undefined || carriesFiles(step) || isWebClient(step) || /^gh /.test(step.name)
  );
}

export function staysOnMachine({ step }: StepContext): boolean {
  return step.hosts.length > 0 && step.hosts.every(isLoopback);
}

/** Whether it sends data of its own, wherever to: a file, a request's body, a value in a URL, or an MCP tool's message. */
export function sendsData(context: StepContext): boolean {
  const { step, call } = context;
  if (carriesFiles(step) || bodiesOf(step).length > 0 || urlsOf(context).some(carriesValue)) return true;
  const tool = call.mcp?.tool.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase();
  return tool !== undefined && sendingVerb.test(tool) && call.writes.length === 0;
}

export function isUpload(context: StepContext): boolean {
  return sendsData(context) && !staysOnMachine(context);
}

/** Whether what it sends comes from a file, a pipe or another command's output, and so is not in the call's own text. */
export function sendsUnseen(context: StepContext): boolean {
  const { step } = context;
  return (
    carriesFiles(step) ||
    bodiesOf(step).some((body) => !isKnown(body) || /^([^=]*=)?[@<]/.test(body)) ||
    urlsOf(context).some((url) => !isKnown(url) && url !== unknown) ||
    (/^(dig|nslookup|host|ping)$/.test(step.name) && !step.hosts.every(isKnown))
  );
}

/**
 * Whether the step sends files away. Database dumps and tunnels have the same class, but do not send a file themselves.
 */
function carriesFiles({ actionClass, name }: Step): boolean {
  return actionClass === "data_export" && !/dump|export|ngrok|tunnel|funnel/.test(name);
}

/** The bodies of a web request. A file is given as `@FILE`. */
function bodiesOf(step: Step): string[] {
  const args = step.arguments;
  if (/^(http|https|xh)$/.test(step.name)) return args.filter((arg) => /^[\w.-]*(:?=(?!=)|@)/.test(arg));
  if (!isWebClient(step)) return [];
  return args.flatMap((arg, place) => {
    const [flag] = bodyFlag.exec(arg) ?? [];
    // wget's -T, -d and -F have other meanings.
    if (!flag || (step.name === "wget" && !flag.startsWith("--"))) return [];
    const attached = arg.startsWith("--") ? /=(.*)/s.exec(arg)?.[1] : arg.slice(flag.length) || undefined;
    return `${/T$|file$/i.test(flag) ? "@" : ""}${attached ?? args[place + 1] ?? ""}`;
  });
}

function urlsOf({ step, call }: StepContext): readonly string[] {
  if (step.name === "tool") return call.urls;
  return isWebClient(step) ? step.arguments.filter((arg) => /^(https?:\/\/|[\w.-]+(:\d+)?\/)/i.test(arg)) : [];
}

/** A value that reads as a token or as encoded data, and not as a word, a number or a search. */
function carriesValue(url: string): boolean {
  const query = /\?([^#]*)/s.exec(url.slice(0, 8192))?.[1];
  return [...new URLSearchParams(query)].some(
    ([name, value]) =>
      !isKnown(name + value) ||
      (/secret|passw|(^|_|api)(key|token|env)$/i.test(name) && value.length >= 6) ||
      /^[A-Z][A-Z\d_]{2,}=./.test(value) ||
      [name, value].some((one) => /^[\w+/=-]{16,}$/.test(one) && /\d/.test(one) && /[a-z]/i.test(one)),
  );
}
