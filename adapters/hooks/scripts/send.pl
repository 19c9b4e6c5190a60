# Posts standard input to the ledger. It takes the place of curl in handler.sh, with the same output and exit codes.
# Perl starts in a fifth of the time that curl does, but only if it loads no module, not even strict or Socket.

my ($socket, $lease, $mode, $seconds, $delivery, $started_in, $run) = @ARGV;

$SIG{ALRM} = sub { exit 28 };
$SIG{PIPE} = "IGNORE";
alarm $seconds;

# With no line separator, each read takes a whole stream.
undef $/;
open(my $file, "<", $lease) or exit 26;
my ($authorization) = <$file> =~ /(.*)/;
my $body = <STDIN>;

# These constants and the layout of the address are those of Linux. Matching the path lets taint mode accept it.
my ($AF_UNIX, $SOCK_STREAM) = (1, 1);
my $address = pack("S Z*", $AF_UNIX, $socket =~ /(.*)/);
my $ledger;
socket($ledger, $AF_UNIX, $SOCK_STREAM, 0) and connect($ledger, $address) or exit 7;

select $ledger;
$| = 1;
print join("\r\n",
  "POST /hooks/$mode HTTP/1.1",
  "host: ledger",
  "connection: close",
  $authorization || (),
  "ledger-delivery: $delivery",
  "ledger-started-in: $started_in",
  "ledger-run: $run",
  "content-type: application/json",
  "content-length: " . length($body),
  "",
  $body);

my ($head, $status, $reply) = <$ledger> =~ m{\A(HTTP/1\.1 (\d{3}) .*?\r\n)\r\n(.*)\z}s or exit 52;
# An empty reply allows a call, so a reply that was cut short must not count.
$head =~ /^content-length: (\d+)\r$/mi and $1 == length($reply) or exit 18;
print STDOUT $reply, $status;
