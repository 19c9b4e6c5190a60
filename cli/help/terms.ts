/** The product's own words. A command's help ends by explaining those that it uses. */
const terms: readonly (readonly [term: string, uses: RegExp, meaning: string])[] = [
  ["action", /\bactions?\b/, "one thing that an agent did, such as a tool call or a model call"],
  ["adapter", /\badapters?\b/, "what the ledger knows about how to start and record one kind of agent"],
  ["bridge", /\bbridge\b/, "the ledger's HTTP service, which takes events and serves Watch"],
  ["bundle", /\bbundles?\b/, "a file of evidence with its proofs, which anyone can check offline"],
  ["checkpoint", /\bcheckpoints?\b/, "a signed summary of the whole log at one moment"],
  ["control mode", /\bcontrol(led| mode)\b/, "the mode in which a hook lets a call run only if the policy allows it"],
  ["details", /\bdetails\b/, "the prompts, commands, file names and hosts of a session"],
  ["entry", /\bentr(y|ies)\b/, "one event in the log, such as a call's request or its outcome"],
  ["gateway", /\bgateway\b/, "the ledger's proxy, which records an agent's calls to a model"],
  ["hook", /\bhooks?\b/, "a script that a coding agent runs around each tool call, to report it"],
  ["intent", /\bintents?\b/, "a request, such as to open an issue, that the ledger carries out once for an agent"],
  ["lease", /\bleases?\b/, "a token that lets one agent or reader use the ledger for a limited time"],
  ["role key", /\brole keys?\b/, "a key under a person's passphrase, with which they sign in"],
  ["seal", /\bseal(ed)?\b/, "to sign the policy file and put it in force"],
  ["standby", /\bstandby\b/, "a second machine that holds every entry, and can take over from the leader"],
  ["vault", /\bvault\b/, "the encrypted store of prompts, commands and other content, kept apart from the log"],
  ["verifier key", /\bverifier key\b/, "the public key with which a reader checks the log's signatures"],
  ["witness", /\bwitness(es)?\b/, "another machine that also signs the log, so that a rewrite would show"],
];

export function termsIn(text: string): [term: string, meaning: string][] {
  return terms.flatMap(([term, uses, meaning]) => (uses.test(text.toLowerCase()) ? [[term, meaning]] : []));
}
