// Calls in Python, JavaScript, Ruby, Perl, PHP, Lua, R and awk. Each is matched where strings have become «0», «1»…

export interface CodeCall {
  /** `name` mentions a path without reading it. `open` reads, or writes if its second argument says so. */
  readonly does: "run" | "delete" | "delete_tree" | "open" | "write" | "name" | "query";
  /** It ends where the arguments start, unless its group `subject` holds the path. */
  readonly call: RegExp;
}

/** Perl and Ruby need no parentheses. */
const called = (names: string): RegExp => new RegExp(`(?<![\\w$])(?:${names})(?:\\s*\\(| (?=[«$]))`, "g");
const onPath = (methods: string): RegExp =>
  new RegExp(`Path\\((?<subject>«\\d+»)\\)(?:\\.expanduser\\(\\))?\\.(?:${methods})\\(`, "g");

export const calls: readonly CodeCall[] = [
  {
    does: "run",
    call: called("system2?|popen|Popen|execSync|execFile(?:Sync)?|spawn(?:Sync)?|shell_exec|passthru|proc_open"),
  },
  {
    does: "run",
    call: called(
      "(?:subprocess|sp|«\\d+»\\))\\.(?:run|call|exec)|check_(?:call|output)|run|call|(?<!\\.)exec|get(?:status)?output",
    ),
  },
  { does: "run", call: called("os\\.execute|do shell script|(?:child_process|cp)\\.exec|Open3\\.\\w+") },
  {
    does: "delete_tree",
    call: called("rmtree|remove_tree|removedirs|rm_rf?|remove_(?:dir|entry)|rimraf(?:\\.sync|Sync)?|emptyDir(?:Sync)?"),
  },
  {
    does: "delete",
    call: called("(?:os|Deno|«\\d+»\\))\\.remove|removeSync|rmSync|rmdirSync|unlinkSync|File\\.delete"),
  },
  {
    does: "delete",
    call: called("(?:fs|promises|FileUtils|«\\d+»\\))\\.rm(?:_f)?|(?:os|fs|promises|File)\\.unlink|(?<!\\.)unlink"),
  },
  { does: "delete", call: onPath("unlink") },
  { does: "delete", call: /\b(?<subject>\w+)\.unlink\((?:missing_ok=True)?\)|\bunlink (?=glob|<)/g },
  { does: "run", call: /(?:\bBun\.|(?<![\w.]))\$(?=«)/g },
  { does: "query", call: called("execute|executescript|exec|query|run|\\$executeRawUnsafe") },
  {
    does: "write",
    call: called(
      "(?:write|append)(?:Text)?File(?:Sync)?|file_put_contents|(?:File|IO|Bun)\\.write|truncateSync|os\\.truncate",
    ),
  },
  { does: "write", call: onPath("write_text|write_bytes") },
  {
    does: "open",
    call: called("f?open|read(?:Text)?File(?:Sync)?|file_get_contents|(?:File|IO)\\.read|dotenv_values"),
  },
  { does: "open", call: onPath("read_text|read_bytes") },
  {
    does: "name",
    call: called(
      "exists(?:Sync)?|exist\\?|isfile|isdir|statSync|print|puts|console\\.log|endswith|startswith|includes",
    ),
  },
];

/** If code makes a temporary folder and deletes a computed path, we assume that it deletes that folder. */
export const scratchFolder = /mkdtemp|mkstemp|mktmpdir|Temporary(?:Directory|File)|tempdir\(/;

/** Every variable at once, API keys included. */
export const printsEnvironment =
  /(?:print|log|dumps|stringify)\((?:dict\()?(?:os\.environ|process\.env)\)|^process\.env$/;

/** Perl's and Ruby's other way to write backticks. */
export const quotedCommand = /(?:\bqx|%x)[({]([^)}]*)/g;

/** Loops that spawn without end, and deletions in bulk or through an API, which name no file. */
export const destroysAnyway = new RegExp(
  [
    /\bfork(?:\(\))? while\b/,
    /(?:while ?\(? ?(?:1|[Tt]rue) ?\)?|loop)[\s:{]{0,16}(?:[\w.]{1,16}\.|pcntl_|require\(«\d+»\)\.)?(?:fork|spawn|Popen)\b/,
    /\.all\(\)\.delete\(\)|\.deleteMany\((?:\{\})?\)|\.(?:delete|destroy)_all\b|\.drop_(?:all|database)\(/,
    /\b(?:requests|httpx|axios)\.delete\(|\.delete_(?:bucket|table|db_instance)\(/,
  ]
    .map(({ source }) => source)
    .join("|"),
);

/** Code that matches every pattern in one row runs something that we cannot see beforehand. */
export const hiddenCode: readonly (readonly RegExp[])[] = [
  [
    /(?:(?<![\w.])|\bos\.)(?:exec|eval|Function|system)(?:\s*\(| [\w$])/,
    /urlopen|requests\.get|\bfetch\(|https?\.get|Net::HTTP|URI\.open|LWP|b64decode|base64_decode|decode64|decode_base64|\batob\(|fromhex|Buffer\.from/,
  ],
  // A shell that is joined to a socket.
  [/socket|fsockopen|net\.connect/i, /dup2|pty\.spawn|open\(STDIN|STDIN->|\.stdin\)|(?<![\w.])exec\b/],
];
