import fc from "fast-check";
import { expect, test } from "vitest";
import { describeShell } from "./describe.js";
import { reviewShell } from "./review.js";
import { shellBounds } from "./step.js";
import { vocabulary } from "./vocabulary/lookup.js";

const review = (command: string) => reviewShell(command, { cwd: "/project", home: "/home/user" });

test.for([
  ["ls *.js | wc -l", "read_only", ["ls", "wc"]],
  ["echo hi > a.txt", "write_low", ["echo"]],
  ["git -C app push origin main", "network_external", ["git push"]],
  ["cd app && sudo rm -rf data; git push -f", "write_high", ["cd", "sudo", "rm", "git push"]],
  ["/usr/bin/python3.12 my-secret-script.py", "unclassified", ["python"]],
  ["./my-secret-program && ls", "unclassified", ["ls"]],
  ["git my-secret-alias", "unclassified", ["git"]],
  ['eval "$CODE"', "unclassified", ["eval"]],
  ["ls; if (", "unclassified", []],
  ["", "read_only", []],
] as const)("%s is described as %s", ([command, actionClass, commands]) => {
  expect(describeShell(command)).toEqual({ actionClass, commands });
});

test("a description keeps 32 names, and drops those that only read first", () => {
  const reading = [...vocabulary].filter(([, program]) => program.class === "read_only" && !program.operands);
  const { commands } = describeShell([...reading.map(([name]) => `${name} a`), "rm a"].join("; "));
  expect(reading.length).toBeGreaterThan(32);
  expect(commands).toHaveLength(32);
  expect(commands).toContain("rm");
});

test("any text is described without an error, in the vocabulary's names alone", () => {
  const pieces =
    "rm|git|push|sudo|sh -c|eval|find|-exec|xargs|for x in|while|do|done|f()|cd|x=|$x|$(|)|{|}|,|'|\"|`|<<E|E|>|;|&&|\n|*|\\|constructor|__proto__";
  const command = fc
    .array(fc.constantFrom(...pieces.split("|"), "|"), { maxLength: 24 })
    .map((words) => words.join(" "));
  const holds = (text: string) => describeShell(text).commands.every((name) => vocabulary.has(name));
  fc.assert(fc.property(fc.oneof(command, fc.string({ unit: "binary" })), holds), { seed: 5, numRuns: 3000 });
});

test.for([
  ["too long", `echo ${"a".repeat(shellBounds.characters)}`],
  ["too many steps", "ls;".repeat(shellBounds.steps + 1)],
  ["too many wrappers", `${"env ".repeat(shellBounds.depth)}ls`],
  ["too many words", `echo ${"{a,b}".repeat(13)}`],
  ["a value that doubles", `a=aaaaaaaa;${"a=$a$a;".repeat(40)}`],
  ["substitutions that never close", "$(".repeat(shellBounds.characters / 2)],
  ["the same, hidden from the count by quotes", "$(')'".repeat(shellBounds.characters / 6)],
  ["loops in loops", `${"for a in 1 2 3 4 5 6 7 8; do ".repeat(8)}x=1${"; done".repeat(8)}`],
])("a command line with %s fails whole", ([, command]) => {
  expect(review(command!)).toEqual({ failure: "shell_bound" });
});

test("nesting too deep for the parser gives no partial result", () => {
  expect(review(`ls; ${"echo $(".repeat(5000)}ls${")".repeat(5000)}`)).toEqual({ failure: expect.any(String) });
});

test("a command line just inside the bounds is reviewed", () => {
  expect(review("ls;".repeat(shellBounds.steps))).toMatchObject({ steps: { length: shellBounds.steps } });
});

test("a step is listed for each folder that the shell could be in", () => {
  const paths = (command: string) =>
    (review(command) as any).steps.flatMap((step: any) => step.accesses.map(({ path }: any) => path));
  expect(paths("cd a && rm x")).toEqual(["/project/a/x"]);
  expect(paths("cd a; rm x")).toEqual(["/project/a/x", "/project/x"]);
  expect(paths("(cd a); rm ~/x y")).toEqual(["/home/user/x", "/project/y"]);
  expect(paths("pushd a && popd && rm x")).toEqual(["/project/x"]);
});

test.for([
  [
    "psql -h db.example.com shop -c 'select * from users' --csv -o out.csv",
    ["db.example.com"],
    ["write /project/out.csv"],
  ],
  ["psql postgres://app:pw@DB.example.com:5432/shop -f q.sql", ["db.example.com"], ["read /project/q.sql"]],
  ["psql -d 'dbname=shop host=a.example.com,b.example.com'", ["a.example.com", "b.example.com"], []],
  ["psql 'postgres:///shop?host=db.example.com'", ["db.example.com"], []],
  ["psql -h /var/run/postgresql shop", [], []],
  ["pg_dump --host=db.example.com -Fc shop -f shop.dump", ["db.example.com"], ["write /project/shop.dump"]],
  ["mysql -uroot -pshh1 -hdb.example.com shop -e 'select 1'", ["db.example.com"], []],
  ["redis-cli -h cache.example.com get visits", ["cache.example.com"], []],
  ["mongosh mongodb+srv://u:p@db.example.com/shop seed.js", ["db.example.com"], ["read /project/seed.js"]],
  ["sqlite3 shop.db 'select * from users'", [], ["read /project/shop.db"]],
] as const)("%s names its server, and only its real files", ([command, hosts, files]) => {
  const [step] = (review(command) as any).steps;
  expect(step.hosts).toEqual(hosts);
  expect(step.accesses.map(({ mode, path }: any) => `${mode} ${path}`)).toEqual(files);
});
