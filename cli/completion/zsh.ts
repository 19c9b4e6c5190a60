import type { Flag, Place, Values } from "./places.js";

/** It works both as a file on `fpath` and when it is sourced. */
export function script(places: readonly Place[]): string {
  return `#compdef ledger
# Completes the ledger command in zsh. "ledger completion zsh" printed it.

${places.map(functionFor).join("\n\n")}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _ledger "$@"; else compdef _ledger ledger; fi`;
}

function functionFor({ path, commands, flags, args }: Place): string {
  const name = `_${path.replaceAll(" ", "_")}`;
  const positions = args.map((values, place) =>
    values.type === "command" ? "*::command:_normal" : `${place + 1}: :${actionFor(values)}`,
  );
  const specs = [...flags.map(specOf), ...(commands.length > 0 ? ["1: :->command", "*:: :->inner"] : positions)];
  const parse = `_arguments -S ${specs.map((spec) => `\\\n    ${quoted(spec)}`).join(" ")}`;
  if (commands.length === 0) return `${name}() {\n  ${parse}\n}`;
  return `${name}() {
  local context state state_descr line
  local -A opt_args
  local -a known=(${commands.map((one) => `\n    ${quoted(`${one.name}:${one.about}`)}`).join("")}
  )
  ${parse} && return
  case $state in
    command) _describe command known ;;
    inner) (($+functions[${name}_$words[1]])) && ${name}_$words[1] ;;
  esac
}`;
}

function specOf({ long, about, values, isValueOptional }: Flag): string {
  const described = `[${about.replace(/[\\[\]]/g, "\\$&")}]`;
  return values ? `*${long}=${described}${isValueOptional ? ":" : ""}: :${actionFor(values)}` : `${long}${described}`;
}

function actionFor(values: Values): string {
  if (!("choices" in values))
    return { files: "_files", folders: "_files -/", command: " ", anything: " " }[values.type];
  const choices = values.choices.join(" ");
  return values.type === "list" ? `_sequence compadd - ${choices.replaceAll(":", "\\:")}` : `(${choices})`;
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
