import type { Place, Values } from "./places.js";

export function script(places: readonly Place[]): string {
  const parents = places.filter(({ commands }) => commands.length > 0);
  const valued = new Set(parents.flatMap(({ flags }) => flags.flatMap(({ long, values }) => (values ? long : []))));
  return `# Completes the ledger command in fish. "ledger completion fish" printed it.
function __ledger_at
    set -l path ledger
    set -l previous ledger
    for word in (commandline -opc)[2..-1]
        if test "$word" = --
            set path --
            break
        end
        if not contains -- $previous ${[...valued].join(" ")}; and contains -- "$path $word" $__ledger_paths
            set path "$path $word"
        end
        set previous $word
    end
    test "$path" = "$argv"
end

function __ledger_command
    set -l words (commandline -opc) (commandline -ct)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- $words '' | string replace -r ' $' '')
end

function __ledger_list
    set -l before (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\\n' "$before"$argv
end

set -g __ledger_paths ${places.map(({ path }) => quoted(path)).join(" ")}
complete -c ledger -f
complete -c ledger -n '__ledger_at --' -a '(__ledger_command)'
${places.flatMap(linesFor).join("\n")}`;
}

function linesFor({ path, commands, flags, args: [first] }: Place): string[] {
  return [
    ...commands.map(({ name, about }) => `-a ${name} -d ${quoted(about)}`),
    ...flags.map(({ long, about, values }) =>
      [`-l ${long.slice(2)}`, values && `-r ${offerOf(values)}`, `-d ${quoted(about)}`].filter(Boolean).join(" "),
    ),
    ...(first ? [offerOf(first)] : []),
  ].map((rest) => `complete -c ledger -n '__ledger_at ${path}' ${rest}`);
}

function offerOf(values: Values): string {
  if (values.type === "list") return `-f -a '(__ledger_list ${values.choices.join(" ")})'`;
  if (values.type === "choice") return `-f -a '${values.choices.join(" ")}'`;
  if (values.type === "folders") return "-f -a '(__fish_complete_directories)'";
  return values.type === "files" ? "-F" : "-f";
}

function quoted(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}
