export interface Topic {
  /** What the command's own help says after its summary. */
  readonly more?: string;
  readonly examples: readonly string[];
}

/** Each command and subcommand, by its words. Its summary and its options are declared with the command itself. */
export const topics: Readonly<Record<string, Topic>> = {
  setup: {
    more: "It finds the agents that you have installed, shows what it will change, and asks first.",
    examples: ["ledger setup", "ledger setup --yes --mode warn"],
  },
  sessions: {
    more: '"risk" is the highest severity of a session\'s alerts, and "record" says only whether the evidence holds.',
    examples: ["ledger sessions --since 24h", "ledger sessions --person dev@example.com --search .env"],
  },
  show: { examples: ["ledger show ses_6e03fc1625", "ledger show"] },
  alerts: {
    more: "An alert is raised when an agent does something risky, such as sending data after it has read a secret.",
    examples: ["ledger alerts --min-severity high", "ledger alerts ack alr_cd73f0b523"],
  },
  "alerts list": { examples: ["ledger alerts list --state open --since 7d"] },
  "alerts ack": {
    more: "If the same thing happens again, the alert opens again.",
    examples: ["ledger alerts ack alr_cd73f0b523", "ledger alerts ack alr_cd73f0b523 alr_6fe2d332c9"],
  },
  "alerts rules": {
    more: "Each has the severity that the policy in force gives it.",
    examples: ["ledger alerts rules"],
  },
  search: {
    more: "It looks only in sessions that were recorded with details.",
    examples: ["ledger search .env", "ledger search api.example.com --since 7d"],
  },
  watch: {
    more: "Whoever has the link can read the ledger until the link expires.",
    examples: ["ledger watch --with-details"],
  },
  status: { examples: ["ledger status"] },
  hooks: {
    more: 'These commands act on the project in the current folder. "ledger setup" installs hooks for every project at once.',
    examples: ["ledger hooks install --provider claude-code", "ledger hooks health"],
  },
  "hooks install": {
    more: "When you change a hook, any option that you leave out stays as it is.",
    examples: [
      "ledger hooks install --provider claude-code --content details",
      "ledger hooks install --provider codex --user --mode control",
    ],
  },
  "hooks status": { examples: ["ledger hooks status"] },
  "hooks health": {
    more: "It exits 0 if so, 3 if none is installed, and 1 if it was changed or turned off.",
    examples: ["ledger hooks health --provider claude-code"],
  },
  "hooks remove": { examples: ["ledger hooks remove --provider claude-code"] },
  "hooks lifecycle": {
    more: 'It is the same as "ledger verify --action".',
    examples: ["ledger hooks lifecycle --action act_9dc6ec9ddf"],
  },
  wrap: {
    more: "The agent needs no change, and this exits with the agent's exit code.",
    examples: ["ledger wrap claude --sandbox -- claude", "ledger wrap any --agent my-bot -- python bot.py"],
  },
  mcp: { examples: ["ledger mcp proxy --agent my-bot -- node server.js"] },
  "mcp proxy": {
    more: "Put it in your MCP client's settings in place of the server's own command. It exits as the server does.",
    examples: ["ledger mcp proxy --agent my-bot -- node server.js"],
  },
  import: {
    more: "They are marked as imported, since the file could have been edited. It exits 3 if only some could be read.",
    examples: ["ledger import --format claude-transcript --agent claude-code session.jsonl"],
  },
  adapters: { examples: ["ledger adapters detect"] },
  "adapters init": { examples: ["ledger adapters init"] },
  "adapters list": { examples: ["ledger adapters list"] },
  "adapters detect": { examples: ["ledger adapters detect"] },
  "adapters configure": {
    more: "The choice is signed and logged.",
    examples: ["ledger adapters configure --agent my-bot --adapter generic-cli"],
  },
  "adapters run": {
    more: "It exits with the agent's exit code.",
    examples: ["ledger adapters run --agent my-bot -- python bot.py"],
  },
  "adapters env": {
    more: 'Use them for a long-running agent that "ledger wrap" cannot start.',
    examples: ["ledger adapters env --agent my-bot --format dotenv"],
  },
  "adapters capabilities": {
    more: "It exits 0 if all that the adapter offers is recorded, 3 if only some is, and 1 if something is broken.",
    examples: ["ledger adapters capabilities --agent my-bot --out receipt.json"],
  },
  policy: {
    more: "Hooks in control mode obey the policy once you seal it.",
    examples: ["ledger policy init", "ledger policy seal"],
  },
  "policy init": { examples: ["ledger policy init"] },
  "policy seal": { more: "Until you do, a change to the file has no effect.", examples: ["ledger policy seal"] },
  "policy show": { examples: ["ledger policy show"] },
  "policy explain": { examples: ["ledger policy explain -- git push --force"] },
  "policy test": {
    more: "It exits 1 if a case does not get the ruling that it expects.",
    examples: ["ledger policy test cases.yaml"],
  },
  "policy replay": {
    more: "It looks at the last week, unless you give --since.",
    examples: ["ledger policy replay --since 30d"],
  },
  approvals: { examples: ["ledger approvals list"] },
  "approvals list": { examples: ["ledger approvals list --all"] },
  "approvals show": { examples: ["ledger approvals show APPROVAL_ID"] },
  "approvals approve": { examples: ["ledger approvals approve APPROVAL_ID"] },
  "approvals reject": {
    more: "One rejection is enough, however many approvals the call needs.",
    examples: ["ledger approvals reject APPROVAL_ID"],
  },
  "approvals keygen": {
    more: "It prints the public half, which you list in the policy.",
    examples: ["ledger approvals keygen --name on-call"],
  },
  freeze: {
    more: "It refuses tool calls in control mode, model calls through the gateway, and intents. Hooks in other modes stop nothing.",
    examples: ['ledger freeze --person dev@example.com --reason "leaked token"', "ledger freeze --for 1h"],
  },
  unfreeze: {
    more: "Name the same agent, person or machine as you did when you froze it.",
    examples: ["ledger unfreeze --person dev@example.com"],
  },
  notify: { examples: ["ledger notify add --type webhook --url https://siem.example.com/ledger"] },
  "notify add": {
    more: "For a webhook, it prints the secret with which the receiver checks each message.",
    examples: ["ledger notify add --type webhook --url https://siem.example.com/ledger --min-severity high"],
  },
  "notify list": { examples: ["ledger notify list"] },
  "notify remove": { examples: ["ledger notify remove DESTINATION_ID"] },
  "notify test": { more: "It exits 1 if the message does not arrive.", examples: ["ledger notify test"] },
  attest: { examples: ["ledger attest maturity --agent my-bot --level 3"] },
  "attest maturity": {
    more: "A policy can refuse risky calls from agents below some level.",
    examples: ["ledger attest maturity --agent my-bot --level 3"],
  },
  "attest assurance": {
    more: "The score comes from a run that you imported, or from --score. A policy can refuse risky calls from agents below some score.",
    examples: ["ledger attest assurance --agent my-bot --score 0.9"],
  },
  actions: { examples: ["ledger actions --file .env --since 7d", "ledger actions --state denied"] },
  sql: { examples: ['ledger sql "SELECT agent, count(*) FROM actions GROUP BY agent"', 'ledger sql "SHOW TABLES"'] },
  tail: {
    more: "With --json, it prints one JSON document on each line.",
    examples: ["ledger tail", 'ledger tail "evidence.events.claude-code.tool.>"'],
  },
  verify: {
    more: "This says nothing of whether the agent acted safely. It exits 0 if the record is intact, 3 if it is incomplete, and 1 if it is unreliable or missing.",
    examples: [
      "ledger verify --session ses_6e03fc1625",
      "ledger verify --commit main..HEAD",
      "ledger verify --bundle incident.html --key ledger.vkey",
    ],
  },
  export: {
    more: "A bundle or an HTML page carries its own proofs. The other formats are plain copies of the data.",
    examples: [
      "ledger export --session ses_6e03fc1625 --with-details --format html --out incident.html",
      "ledger export --since 24h --format ocsf --out day.jsonl",
    ],
  },
  proof: {
    more: "It is in the standard C2SP tlog-proof format, which other tools can check.",
    examples: ["ledger proof --index 42 --out entry.proof --entry-out entry.bin"],
  },
  keys: { examples: ["ledger keys show"] },
  "keys show": { examples: ["ledger keys show"] },
  "keys rotate": { more: "What was signed before can still be checked.", examples: ["ledger keys rotate"] },
  witness: { examples: ["ledger witness list"] },
  "witness add": { examples: ["ledger witness add https://witness.example.com --key witness.vkey"] },
  "witness list": { examples: ["ledger witness list"] },
  "witness remove": { examples: ["ledger witness remove witness.example.com"] },
  "witness serve": {
    more: "It speaks the standard C2SP tlog-witness protocol.",
    examples: ["ledger witness serve --log ledger.vkey"],
  },
  team: { examples: ["ledger team init --url https://ledger.example.com:3213"] },
  "team init": {
    more: "Run it again to change the address or the certificate.",
    examples: ["ledger team init --url https://ledger.example.com:3213"],
  },
  "team oidc": {
    more: "The client's secret is read from LEDGER_OIDC_CLIENT_SECRET.",
    examples: ["ledger team oidc --issuer https://login.example.com --client-id ledger --auditor security"],
  },
  invite: {
    more: "Send it privately, since whoever has it can join.",
    examples: ["ledger invite --person dev@example.com", "ledger invite --person lead@example.com --role approver"],
  },
  join: {
    more: "It reads the invitation from standard input. The machine then obeys the team's policy.",
    examples: ["ledger join --name dev-laptop < invitation.txt"],
  },
  fleet: { examples: ["ledger fleet"] },
  roles: { examples: ["ledger roles list"] },
  "roles list": { examples: ["ledger roles list"] },
  "roles accept": {
    more: "Run it on a machine that has joined. It makes a role key, under a passphrase that you choose.",
    examples: ["ledger roles accept"],
  },
  "roles add": {
    more: 'It makes a role key, under a passphrase that you choose. For someone on another machine, use "ledger invite".',
    examples: ["ledger roles add lead@example.com --role approver"],
  },
  "roles revoke": { more: "Their machines go on recording.", examples: ["ledger roles revoke dev@example.com"] },
  login: { more: "Your roles decide what you can read.", examples: ["ledger login"] },
  logout: { examples: ["ledger logout"] },
  offboard: {
    more: "It revokes their machines, invitations, role keys and sign-ins.",
    examples: ["ledger offboard dev@example.com"],
  },
  flush: {
    more: "Run it at the end of a CI job. It exits 1 if any is still unsent.",
    examples: ["ledger flush --wait 2m"],
  },
  up: { more: "The first time, it creates the ledger's folder and keys.", examples: ["ledger up --detach"] },
  down: {
    more: 'Hooks do not start it again, and their events wait on disk until "ledger up".',
    examples: ["ledger down"],
  },
  doctor: { examples: ["ledger doctor"] },
  service: { examples: ["ledger service install"] },
  "service install": { examples: ["ledger service install"] },
  "service remove": { examples: ["ledger service remove"] },
  vault: { examples: ["ledger vault status"] },
  "vault status": { examples: ["ledger vault status"] },
  "vault show": { examples: ["ledger vault show --action act_9dc6ec9ddf --role request"] },
  "vault erase": {
    more: "The log keeps only digests of it, so every proof still holds.",
    examples: ["ledger vault erase --before 90d --dry-run"],
  },
  "vault init": { more: "The vault also works without one.", examples: ["ledger vault init"] },
  "vault unlock": { examples: ["ledger vault unlock --ttl 1h"] },
  "vault lock": { more: "Recording goes on.", examples: ["ledger vault lock"] },
  backup: {
    more: "The copy holds the private keys, so keep it safe.",
    examples: ["ledger backup /backups/ledger-monday"],
  },
  restore: {
    more: 'You can read and verify it at once. To record again, run "ledger up --new-log".',
    examples: ["ledger restore /backups/ledger-monday"],
  },
  rebuild: { more: "The log itself is not changed.", examples: ["ledger rebuild"] },
  cluster: { examples: ["ledger cluster status"] },
  "cluster add-node": {
    more: "It holds the private keys, so keep it safe.",
    examples: ["ledger cluster add-node --name second --out second-home"],
  },
  "cluster standby": {
    more: "From then on, the leader signs nothing until this machine has it.",
    examples: ["ledger cluster standby"],
  },
  "cluster drop-standby": { examples: ["ledger cluster drop-standby"] },
  "cluster status": { examples: ["ledger cluster status"] },
  promote: { more: "The old leader can sign nothing more.", examples: ["ledger promote"] },
  completion: {
    more: "Save it where your shell looks for such scripts, and again after each upgrade.",
    examples: [
      "ledger completion bash > ~/.local/share/bash-completion/completions/ledger",
      "ledger completion zsh > $fpath[1]/_ledger",
      "ledger completion fish > ~/.config/fish/completions/ledger.fish",
    ],
  },
  uninstall: { more: "The evidence stays. It exits 3 if a hook could not be removed.", examples: ["ledger uninstall"] },
  lease: { examples: ["ledger lease list"] },
  "lease issue": { examples: ["ledger lease issue --agent my-bot --scopes events:write --ttl 30d"] },
  "lease list": { examples: ["ledger lease list --agent my-bot"] },
  "lease revoke": { examples: ["ledger lease revoke LEASE_ID"] },
  nats: {
    more: "NATS is the message broker that the ledger runs.",
    examples: ["ledger nats credentials --role subscriber"],
  },
  "nats credentials": {
    more: "Asking again gives the same login.",
    examples: ["ledger nats credentials --role publisher --agent my-bot"],
  },
  "nats revoke": { examples: ["ledger nats revoke USER"] },
  "nats accounts": {
    more: "Include the output in that server's configuration.",
    examples: ["ledger nats accounts > ledger-accounts.conf"],
  },
  intents: { examples: ["ledger intents list"] },
  "intents run": {
    more: "It exits 3 if the outcome is not known.",
    examples: ["ledger intents run work.create --agent my-bot --input-file issue.json"],
  },
  "intents reconcile": { more: "It exits 3 if some are still not known.", examples: ["ledger intents reconcile"] },
  "intents serve": {
    more: "Over HTTP, a caller needs a lease with the scope intents:run. MCP is served at /mcp.",
    examples: ["ledger intents serve"],
  },
  "intents list": { more: "It exits 1 if one does not answer.", examples: ["ledger intents list"] },
  link: {
    more: 'It reads the lease from standard input. For a team, use "ledger join" instead.',
    examples: ["ledger link --url http://127.0.0.1:3212 < lease.txt"],
  },
};
