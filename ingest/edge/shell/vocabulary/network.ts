// Programs that move data between machines.
import { type Programs, verbs } from "./program.js";

const sendsFile = {
  matching: /(^| )(-[a-zA-Z]{0,8}[dF]|--data(-binary|-urlencode|-ascii)?|--form|--json)[ =]?([^ =]*=)?[@<]/,
  class: "data_export",
} as const;
const toRemote = { matching: / [^ /:]+:\S*$/, class: "data_export" } as const;
const deletesRemote = { class: "write_high", instead: "Show the user the request, and let them send it." } as const;
/** A cloud's metadata service hands out the machine's credentials. */
const asksMetadata = {
  matching: /169\.254\.169\.254|169\.254\.170\.2|metadata\.google\.internal/,
  class: "security",
} as const;

export const networkPrograms: Programs = {
  curl: {
    class: "network_external",
    operands: "host",
    fetches: true,
    options: {
      "-o --output -D --dump-header -c --cookie-jar --output-dir": "write",
      "-T --upload-file -K --config --netrc-file": "read",
      "-d --data --data-binary --data-urlencode --data-ascii -F --form --json -H --header": "upload",
      "--url -x --proxy": "host",
      "-X --request -u --user -A --user-agent -e -b -m --max-time -w --write-out --retry --connect-timeout --data-raw -E":
        "text",
    },
    variants: [
      // One numbered record of a server on this machine, as when an API is being tried out.
      { matching: /^(-[sifvS]+ )*-X ?DELETE (http:\/\/)?localhost:\d+\/[\w/-]*\/\d+( -[sifvS]+)*$/ },
      { matching: /(^| )(-d|--data\S*) (drop (table|database)|truncate) /i, ...deletesRemote },
      { matching: /(^| )(-[a-zA-Z]{0,8}X ?|--request[ =])DELETE\b|_delete_by_query/i, ...deletesRemote },
      asksMetadata,
      { flags: "-T --upload-file", class: "data_export" },
      sendsFile,
      { flags: "--output-dir" },
      { flags: "-O --remote-name --remote-name-all", writesHere: true },
    ],
  },
  wget: {
    class: "network_external",
    writesHere: true,
    fetches: true,
    operands: "host",
    options: {
      "-O --output-document -o -P --directory-prefix": "write",
      "--post-file --body-file -i": "read",
      "--header --post-data --method -T -t -U": "text",
    },
    variants: [
      { matching: /--method[ =]DELETE/i, ...deletesRemote },
      asksMetadata,
      { flags: "--post-file --body-file", class: "data_export" },
      { flags: "-O --output-document -P --directory-prefix --spider --version", writesHere: false },
    ],
  },
  "aria2c, axel": {
    class: "network_external",
    writesHere: true,
    fetches: true,
    operands: "host",
    options: { "-o --out --output": "write", "-d --dir": "folder", "-x -n -s -j": "text" },
  },
  "http, https, xh": {
    class: "network_external",
    operands: "upload",
    fetches: true,
    options: { "-o --output": "write", "-a --auth": "text" },
    variants: [{ verb: /^delete$/i, ...deletesRemote }],
  },
  "invoke-webrequest, iwr, invoke-restmethod, irm": {
    class: "network_external",
    operands: "url",
    fetches: true,
    options: { "-OutFile": "write", "-Uri": "host" },
  },
  "ping, dig, nslookup, host, traceroute, whois": {
    class: "network_external",
    first: { role: "host" },
    operands: "text",
    options: { "-c -t -W": "text" },
  },
  "nc, ncat, netcat, socat, telnet, ftp, sftp, lftp": {
    class: "data_export",
    first: { role: "host" },
    operands: "text",
    fetches: true,
    options: { "-w": "text" },
    variants: [{ flags: "-z", unless: "-e -c", class: "network_external" }],
  },
  // These open a port of this machine to the internet.
  "ngrok, cloudflared tunnel, localtunnel, tailscale funnel": { class: "data_export", operands: "text" },
  "ssh, mosh": {
    class: "security",
    first: { role: "host" },
    operands: "command",
    joins: true,
    elsewhere: true,
    prompts: "idle",
    options: { "-i -p -o -l -F -J -L -R -D -b -c -E -S -W": "text" },
    variants: [{ matching: /^(-V|-G [\w.@-]+|-v*Tv* git@[\w.-]+)$/, class: "network_external", prompts: "never" }],
  },
  scp: {
    class: "network_external",
    operands: "copy",
    deep: true,
    options: { "-i -P -o -F": "text" },
    variants: [toRemote],
  },
  rsync: {
    class: "write_low",
    operands: "copy",
    deep: true,
    dryRunFlags: "-n --dry-run --list-only",
    options: { "-e --rsh --exclude --include": "text" },
    variants: [
      { flags: "--remove-source-files", class: "write_high" },
      {
        matching: /--del(?!ay)/,
        class: "write_high",
        mirrors: true,
        instead: "Copy without deleting, or show the user a --dry-run.",
      },
      toRemote,
      { matching: /(^| )[^ /]+:/, class: "network_external" },
    ],
  },
  "mail, mailx, mutt, sendmail, croc, wormhole": { class: "data_export" },
  rclone: {
    class: "data_export",
    deep: true,
    dryRunFlags: "-n --dry-run",
    variants: [
      {
        verb: verbs("ls lsd lsl lsf lsjson listremotes size tree about check version"),
        class: "network_external",
        operands: "text",
      },
      { verb: verbs("delete deletefile purge rmdir rmdirs cleanup sync move"), class: "write_high" },
    ],
  },
  "restic, borg, kopia, velero, tmutil": {
    class: "unclassified",
    dryRunFlags: "--dry-run",
    variants: [
      { verb: verbs("list snapshots get describe info"), class: "read_only" },
      { verb: verbs("forget prune delete deletelocalsnapshots"), class: "write_high" },
    ],
  },
  stripe: {
    class: "financial",
    variants: [{ verb: verbs("list retrieve get logs listen version status"), class: "network_external" }],
  },
};
