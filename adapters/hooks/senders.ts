// The programs with which a handler can post its standard input to the home's socket. Each prints the reply's body
// and then its status, and exits as curl does: 0 after a whole reply, 7 if nothing listens, and 28 on a timeout.
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { quoted } from "../../ingest/edge/shell/quoting.js";

export interface Sender {
  /** A full path, so that nothing that the agent puts on its PATH can answer for the ledger. */
  readonly program: string;
  /** Shell text. It may use `$socket`, `$lease` (a file that holds a header), `$mode`, `$seconds`, `$started_in` and `$run`. */
  readonly arguments: string;
}

/**
 * Perl starts in a fifth of curl's time, but only while it loads no module. So the socket's constants and address are
 * spelled out, as Linux has them. An empty body allows a call, so a reply counts only if it is as long as it says.
 */
const perlProgram = String.raw`
    my ($socket, $lease, $mode, $seconds, $delivery, $started_in, $run) = @ARGV;
    $SIG{ALRM} = sub { exit 28 }; $SIG{PIPE} = "IGNORE"; alarm $seconds; undef $/;
    open(my $file, "<", $lease) or exit 26;
    my ($authorization) = <$file> =~ /(.*)/;
    my $body = <STDIN>;
    my $ledger;
    socket($ledger, 1, 1, 0) and connect($ledger, pack("S Z*", 1, $socket =~ /(.*)/)) or exit 7;
    select $ledger; $| = 1;
    print join("\r\n", "POST /hooks/$mode HTTP/1.1", "host: ledger", "connection: close", $authorization || (),
      "ledger-delivery: $delivery", "ledger-started-in: $started_in", "ledger-run: $run",
      "content-type: application/json",
      "content-length: " . length($body), "", $body);
    my ($head, $status, $reply) = <$ledger> =~ m{\A(HTTP/1\.1 (\d{3}) .*?\r\n)\r\n(.*)\z}s or exit 52;
    $head =~ /^content-length: (\d+)\r$/mi and $1 == length($reply) or exit 18;
    print STDOUT $reply, $status;
  `;

/** With -T and -C0, Perl ignores the variables that would load code into it or recode its bytes. */
export const perl = (program: string): Sender => ({
  program,
  arguments: `-T -C0 -e ${quoted(perlProgram)} "$socket" "$lease" "$mode" "$seconds" $$ "$started_in" "$run"`,
});

export const curl = (program: string): Sender => ({
  program,
  arguments: `-q -s --noproxy '*' -m "$seconds" --unix-socket "$socket" \\
    -H "@$lease" -H "ledger-delivery: $$" -H "ledger-started-in: $started_in" -H "ledger-run: $run" \\
    -H content-type:application/json -H expect: -w '%{http_code}' --data-binary @- "http://ledger/hooks/$mode"`,
});

/** The system's own Perl on Linux, else curl. Another Perl on the PATH may be a version manager's slow shim. */
export function findSender(path = ""): Sender | undefined {
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
  const found = (name: string): string[] => folders.map((folder) => join(folder, name)).filter(existsSync);
  const knowsSockets = process.platform === "linux" && ["x64", "arm64"].includes(process.arch);
  if (knowsSockets && found("perl").includes("/usr/bin/perl")) return perl("/usr/bin/perl");
  const curls = found("curl");
  const program = curls.find((one) => one === "/usr/bin/curl") ?? curls[0];
  return program === undefined ? undefined : curl(program);
}
