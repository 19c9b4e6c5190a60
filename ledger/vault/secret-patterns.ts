// What a secret looks like. Every pattern is bounded, so that a stream can hold back enough to see it whole.
// All but the private key stay on one line. None takes a closing quote, so redacted JSON still parses.

export const longestSecret = 16_384;

// "task-…" is no key, but one may follow an escaped newline or a terminal's colour code.
const boundary = String.raw`(?:^|[^A-Za-z0-9]|\\[nrt]|\[[\d;]{0,16}m)`;

const shapes = [
  String.raw`evl_[\w-]{12,43}`,
  String.raw`sk-(?<=${boundary}sk-)[\w-]{16,400}`,
  String.raw`[sr]k_(?:live|test)_\w{16,200}`,
  String.raw`AIza[\w-]{35}`,
  String.raw`ya29\.[\w-]{20,2000}`,
  "A[KS]IA[A-Z0-9]{16}",
  String.raw`gh[pousr]_\w{30,255}`,
  String.raw`github_pat_\w{30,255}`,
  String.raw`glpat-[\w-]{20,255}`,
  String.raw`xox[abeprs]-[\w-]{10,255}`,
  "(?:npm|hf|gsk)_[A-Za-z0-9]{30,255}",
  String.raw`eyJ(?<=${boundary}eyJ)[\w-]{8,1000}\.eyJ[\w-]{8,8000}\.[\w-]{0,2000}`,
  String.raw`-----BEGIN [A-Z ]{0,32}PRIVATE KEY[A-Z ]{0,8}-----(?:[\w\s+/=:,]|\\{1,4}[nr/]|-(?!----)){0,12000}(?:-----END [A-Z ]{0,56}-----)?`,
];

const label = "(?:password|passwd|passphrase|secret|token|credential|(?:api|access|private|secret)[_-]?key)";
const quote = String.raw`\\{0,3}["']`;

/** Here the secret is the one group that matched, and the rest of the match stays. */
const labelled = [
  String.raw`${label}(?:${quote})?[ \t]{0,8}[:=][ \t]{0,8}${quote}([^"'\\\r\n]{4,2000})`,
  String.raw`${label}[ \t]{0,8}[:=][ \t]{0,8}([^ \t\r\n"'\\,;&=(){}[\]]{4,2000})`,
  String.raw`bearer[ \t]{1,8}([\w.~+/=-]{12,8000})`,
  String.raw`authorization(?:${quote})?:[ \t]{0,8}(?:${quote})?(?:basic|bearer|token) ([\w.~+/=-]{4,8000})`,
  String.raw`--[a-z-]{0,32}${label}[ \t]{1,8}(?:${quote})?([^ \t\r\n"'\\,;&<>|$-][^ \t\r\n"'\\]{3,2000})`,
  String.raw`(?:curl|wget)\b[^\r\n|;]{0,400}? (?:-u|--user|--proxy-user)[ =]?(?:${quote})?[^\s"'\\:]{0,200}:([^\s"'\\]{1,400})`,
  String.raw`(?:mysql(?:dump|admin)?|sshpass)\b[^\r\n|;]{0,400}? -p ?(?:${quote})?([^\s"'\\]{4,400})`,
  String.raw`[?&](?:key|auth|sig|signature|x-amz-signature|x-goog-signature)=([^\s"'\\&#]{8,2000})`,
  String.raw`://[^\s"'\\/:@]{0,200}:([^\s"'\\/@]{1,400})(?=@)`,
];

export const secretPatterns: readonly RegExp[] = [
  new RegExp(shapes.join("|"), "g"),
  new RegExp(labelled.join("|"), "gi"),
];
