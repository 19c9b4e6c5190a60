// It uses nothing newer than bash 3.2, which macOS ships, except `compopt`, which it can do without.
import type { Place, Values } from "./places.js";

export function script(places: readonly Place[]): string {
  const cases = places.flatMap(({ path, commands, flags, args }) => [
    [path, commands.length > 0 ? `choice ${commands.map(({ name }) => name).join(" ")}` : "anything"],
    [`${path} -`, `choice ${flags.map(({ long }) => long).join(" ")}`],
    ...flags.flatMap(({ long, values }) => (values ? [[`${path} ${long}`, spelled(values)]] : [])),
    ...args.map((values, place) => [`${path} #${place}`, spelled(values)]),
  ]);
  return `# Completes the ledger command in bash. "ledger completion bash" printed it.
_ledger_offer() {
  case $1 in
${cases.map(([key, offer]) => `    '${key}') offer='${offer}' ;;`).join("\n")}
    *) return 1 ;;
  esac
}

_ledger() {
  local words=() count=0 line=\${COMP_LINE:0:COMP_POINT} rest word i
  # Bash splits words at = and :, so those that no space parted are joined again.
  for ((i = 0; i <= COMP_CWORD; i++)); do
    rest=\${line#"\${line%%[![:space:]]*}"}
    word=\${COMP_WORDS[i]}
    ((i == COMP_CWORD)) && word=$rest
    if ((i > 0)) && [[ $rest == "$line" ]]; then words[count - 1]+=$word; else words[count++]=$word; fi
    line=\${rest#"$word"}
  done

  local path=ledger current=\${words[count - 1]} flag= given=0 offer=anything before= kind=
  for ((i = 1; i < count - 1; i++)); do
    word=\${words[i]}
    if [[ $word == -- ]]; then
      if ((i == count - 2)); then kind=command; else kind=files; fi
      break
    elif [[ $word == -* ]]; then
      if _ledger_offer "$path $word"; then flag=$word; else flag=; fi
    elif [[ $flag ]]; then flag=
    elif ((given == 0)) && _ledger_offer "$path $word"; then path="$path $word"
    else given=$((given + 1))
    fi
  done

  offer=anything
  if [[ $kind ]]; then offer=$kind
  elif [[ $current == --*=* ]]; then
    _ledger_offer "$path \${current%%=*}"
    before=\${current%%=*}=
  elif [[ $current == -* ]]; then _ledger_offer "$path -"
  elif [[ $flag ]]; then _ledger_offer "$path $flag"
  else _ledger_offer "$path #$given" || _ledger_offer "$path"
  fi
  kind=\${offer%% *}
  [[ $kind == list && $current == *,* ]] && before=\${current%,*},

  local found kept=\${current%"$2"}
  case $kind in
    choice | list) found=$(compgen -P "$before" -W "\${offer#* }" -- "\${current#"$before"}") ;;
    command) found=$(compgen -c -- "$2") kept= ;;
    files) found=$(compgen -f -- "$2") kept= ;;
    folders) found=$(compgen -d -- "$2") kept= ;;
  esac
  [[ $kind == files || $kind == folders ]] && compopt -o filenames 2>/dev/null
  COMPREPLY=()
  while IFS= read -r word; do
    [[ $word ]] && COMPREPLY+=("\${word#"$kept"}")
  done <<<"$found"
  return 0
}
complete -F _ledger ledger`;
}

function spelled(values: Values): string {
  return [values.type, ...("choices" in values ? values.choices : [])].join(" ");
}
