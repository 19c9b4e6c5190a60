/** The bounds on observing files. docs/reference/commits.md lists them for users. */
export const changeLimits = {
  /** How long a hook waits. A handler that only observes gives up after a second, and a gate's after five. */
  waitMillis: 750,
  gatedWaitMillis: 2500,
  /** How long a scan may continue after the hook stops waiting. If it does not finish, scans pause for a while. */
  scanMillis: 20_000,
  restMillis: 60_000,
  longestRestMillis: 3_600_000,
  waitingScans: 16,
  /** A larger file's change is recorded without an id. */
  fileBytes: 64 * 1024 * 1024,
  /** Git's list of one repository's tracked files, which holds about 300,000. */
  listingBytes: 32 * 1024 * 1024,
  /** Files of one repository that differ from git's index, or are not in it. */
  looseFiles: 50_000,
  /** What all repositories may hold in memory. Past either, the one that was used longest ago is forgotten. */
  memoryBytes: 64 * 1024 * 1024,
  repositories: 32,
  repositoriesOfCall: 4,
  /** The changes that are recorded of one call: those it made, and of the others. */
  filesOfCall: 2000,
  otherFiles: 200,
  /** A call that has been open for this long is taken to be lost. */
  openMillis: 3_600_000,
} as const;
