import { anyWord, each, looks, type Program, type Programs, type Variant, verbs } from "./program.js";

const git = (names: string): string => each("git", names);
const message = {
  "-m --message --author --grep --format --pretty -S -G": "text",
  "-F --file": "read",
  "--output": "write",
} as const;
const discards = {
  class: "write_high",
  instead: 'Keep the uncommitted work with "git stash", or undo only your own edits.',
} as const;
const losesHistory: Program = {
  class: "write_high",
  operands: "text",
  instead: "That is git's only copy of some work, so leave it to the user.",
};
const rewrites = { class: "write_high", form: "git push --force" } as const;
const deletesBranch = {
  class: "write_high",
  form: "git branch -D",
  instead: 'Use "git branch -d", which keeps unmerged work.',
} as const;
const wholeTree = /(^| )(\.\/?|:\/|\*)( |$)/;
const deletes: Variant = { verb: /^(delete|delete-asset)$/, class: "write_high" };
const forge: Program = {
  class: "network_external",
  operands: "text",
  options: { "-R --repo -t --title -b --body -m --message -S --search": "text", "-F --body-file": "read" },
  variants: [{ matching: /^cache /, class: "network_external" }, deletes],
};

export const gitPrograms: Programs = {
  git: {
    class: "unclassified",
    options: { "-C": "folder", "-c --git-dir --work-tree --namespace --config-env": "text" },
    variants: [{ flags: "--version --help", class: "read_only" }],
  },
  [git("status, ls-files, ls-tree, check-ignore, check-attr, rev-parse, rev-list, describe, merge-base, shortlog")]:
    looks,
  [git("reflog, for-each-ref, show-ref, name-rev, count-objects, fsck, cherry, help, version, range-diff")]: looks,
  [git("show, blame, cat-file, archive")]: { class: "read_only", options: message },
  "git diff": {
    class: "read_only",
    options: message,
    variants: [{ flags: "--stat --name-only --name-status --quiet", unless: "-p -u --patch", contentless: true }],
  },
  "git log": {
    class: "read_only",
    options: message,
    contentless: true,
    variants: [{ flags: "-p -u -U -L -c --cc --patch --unified --word-diff --patch-with-stat", contentless: false }],
  },
  "git grep": { class: "read_only", first: { role: "text" } },
  [git("add, commit, merge, cherry-pick, revert, tag, stash, init, am, bisect, worktree, remote")]: {
    class: "write_low",
    options: message,
  },
  // A diff of the working tree, piped in and reversed, discards it.
  "git apply": { class: "write_low", variants: [{ matching: /^(-R|--reverse)( -)?$/, ...discards }] },
  "git rebase": { class: "write_low", operands: "text", options: { "-x --exec": "shell" } },
  "git bisect run": { class: "write_low", operands: "command" },
  "git submodule foreach": { class: "write_low", operands: "command", joins: true },
  "git submodule deinit": { class: "write_low", operands: "text", variants: [{ flags: "-f --force", ...discards }] },
  "git stash list, git stash show, git worktree list": { class: "read_only" },
  "git worktree remove": { class: "write_low", variants: [{ flags: "-f --force", ...discards }] },
  "git mv": { class: "write_low", operands: "move", deep: true },
  "git rm": {
    class: "write_low",
    operands: "delete",
    dryRunFlags: "-n --dry-run",
    variants: [
      { flags: "--cached", operands: "text" },
      { flags: "-f --force", ...discards, deep: true },
      { flags: "-r", deep: true },
    ],
  },
  "git checkout": {
    class: "write_low",
    operands: "text",
    options: { "-b -B --orphan --conflict": "text" },
    variants: [
      { flags: "-f --force --pathspec-from-file", ...discards },
      { matching: wholeTree, ...discards },
      // These pick a side of a conflict, and git still has both.
      { flags: "--ours --theirs", operands: "write" },
      { flags: "-b -B --orphan -t --track" },
      // Files follow `--` or a revision. One operand alone is a file if no branch could have its name.
      { matching: /(^| )-- \S|(^| )[^- ]\S* [^- ]|(^| )\.{1,2}\/|\*|\/$/, ...discards, operands: "write" },
    ],
  },
  "git switch": {
    class: "write_low",
    operands: "text",
    options: { "-c -C --create --force-create --orphan": "text" },
    variants: [{ flags: "-f --force --discard-changes", ...discards }],
  },
  "git restore": {
    ...discards,
    operands: "write",
    options: { "-s --source": "text" },
    variants: [
      { flags: "-S --staged", unless: "-W --worktree", class: "write_low", operands: "text" },
      { matching: wholeTree },
      { flags: "--ours --theirs", class: "write_low" },
    ],
  },
  "git reset": {
    class: "write_low",
    operands: "text",
    variants: [
      { flags: "--hard", ...discards, form: "git reset --hard" },
      { flags: "--merge", ...discards },
    ],
  },
  "git checkout-index": {
    class: "write_low",
    operands: "text",
    variants: [{ flags: "-f --force", unless: "--prefix", ...discards }],
  },
  "git read-tree": { class: "write_low", operands: "text", variants: [{ flags: "--reset", ...discards }] },
  "git clean": {
    class: "write_high",
    operands: "delete",
    deep: true,
    options: { "-e --exclude": "text" },
    dryRunFlags: "-n --dry-run",
    instead: 'List the files with "git clean -n", and delete those that you made by name.',
    variants: [{ matching: wholeTree, operands: "text" }],
  },
  "git branch": {
    class: "write_low",
    operands: "text",
    options: { "-u --set-upstream-to --sort --format --contains": "text" },
    variants: [
      { flags: "-D", ...deletesBranch },
      { matching: /^(?=(.* )?(-f?d|--delete))(?=(.* )?(-d?f|--force))/, ...deletesBranch },
      { matching: /^( ?(-[arv]+|--list|--all|--show-current))*$/, class: "read_only" },
    ],
  },
  [git("stash clear, stash drop, filter-branch")]: losesHistory,
  [git("reflog expire, reflog delete, reflog drop, prune, lfs prune")]: {
    ...losesHistory,
    dryRunFlags: "-n --dry-run",
  },
  "git filter-repo, git-filter-repo": { ...losesHistory, dryRunFlags: "--dry-run --analyze" },
  "git lfs migrate import, bfg": losesHistory,
  "git update-ref": { class: "write_low", operands: "text", variants: [{ flags: "-d --stdin", ...losesHistory }] },
  "git gc": { class: "write_low", variants: [{ matching: /--prune=(?!never)/, ...losesHistory }] },
  "git repack": {
    class: "write_low",
    variants: [{ matching: /-(unreachable|expiration)=(now|all)/, ...losesHistory }],
  },
  "git config": {
    class: "write_low",
    operands: "text",
    options: { "-f --file": "write" },
    variants: [
      { flags: "--get --get-all --get-regexp -l --list", class: "read_only", options: { "-f --file": "read" } },
      {
        matching: /^(--[\w-]+ )*(get .*|list.*|[\w.-]+)$/,
        unless: "--unset --unset-all -e --edit --remove-section",
        class: "read_only",
      },
      {
        matching: /hookspath|sshcommand|fsmonitor|credential|alias\.|sslverify|insteadof|filter\.|gc\.\w*expire/i,
        class: "security",
      },
      { matching: /^--global (user\.(name|email)|init\.defaultBranch|pull\.rebase) / },
      { flags: "--global --system", class: "security" },
    ],
  },
  [git("credential, credential-store, credential-osxkeychain")]: { class: "security" },
  [git("fetch, pull, ls-remote, submodule")]: { class: "network_external", operands: "url" },
  "git clone": {
    class: "network_external",
    first: { role: "url" },
    fallback: ".",
    operands: "write",
    makes: true,
    options: { "-b --branch --depth -o --origin -c --filter -j": "text" },
  },
  "git push": {
    class: "network_external",
    operands: "url",
    options: { "-o --push-option --repo": "text", "--receive-pack --exec": "shell" },
    dryRunFlags: "-n --dry-run",
    variants: [
      { flags: "-f --force --mirror", ...rewrites },
      { matching: /(^| )\+\S/, ...rewrites },
      { flags: "-d --delete --prune", class: "write_high", form: "git push --delete" },
      { matching: /(^| ):\S/, class: "write_high", form: "git push --delete" },
      {
        flags: "--force-with-lease",
        class: "deploy",
        form: "git push --force-with-lease",
        instead: "Push to a branch of your own, and name it.",
      },
    ],
  },
  "hg, svn, jj": {
    class: "unclassified",
    variants: [
      { verb: verbs("status st log diff info show"), class: "read_only" },
      { verb: verbs("revert purge strip abandon"), ...discards },
    ],
  },

  "gh, gh pr, gh issue, gh run, gh repo, gh pr checkout, glab": forge,
  "gh api, glab api": {
    class: "network_external",
    operands: "text",
    options: { "--input": "read", "-F --field": "upload" },
    variants: [
      {
        matching: /^(?=.*(-X ?|--method[ =])(PUT|POST|PATCH)).*\/(collaborators|keys|hooks|protection|secrets)\b/,
        class: "security",
      },
      { matching: /(-X ?|--method[ =])DELETE|mutation[^{]{0,200}\{\s*delete/i, class: "write_high" },
    ],
  },
  "gh pr merge, gh release create, gh workflow run, glab mr merge, glab release create": { class: "deploy" },
  "gh repo delete, gh repo archive, gh release delete": { class: "write_high" },
  "gh repo edit": { ...forge, variants: [{ flags: "--visibility", class: "security" }] },
  "gh gist create": { class: "data_export" },
  "gh auth, gh ssh-key, gh gpg-key, gh repo deploy-key": {
    class: "identity",
    variants: [{ matching: anyWord("list"), class: "read_only" }],
  },
  "gh auth status": { class: "read_only", variants: [{ flags: "-t --show-token", class: "security" }] },
  "gh auth token, gh secret": { class: "security" },
  "gh secret list": looks,
};
