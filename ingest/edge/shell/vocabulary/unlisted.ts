// Programs that the vocabulary lacks.
import { destroys } from "./clouds.js";
import { type Program, verbs } from "./program.js";

/** One that is run by its path, and so is most likely the project's own. */
export const unlisted: Program = { class: "unclassified" };

const subcommands = String.raw`^([\w:-]+ ){0,4}`;

/** An installed tool. Nearly all of them use the same few words for a subcommand that destroys or publishes. */
export const unlistedTool: Program = {
  class: "unclassified",
  dryRunFlags: "--dry-run --dryrun",
  variants: [
    {
      matching: new RegExp(
        `${subcommands}(\\w+:)*(remove|rm|reset|prune|uninstall|flush|clear) (.* )?(--(force|yes|all|purge)|-[fy])( |$)`,
      ),
      ...destroys,
    },
    { verb: verbs("list ls show get describe search help test run add new generate build lint check") },
    { verb: /^(delete|destroy|purge|wipe|drop|terminate|nuke|teardown|erase)(-[a-z-]+)?$/, ...destroys },
    { verb: /^(publish|deploy)$/, class: "deploy" },
  ],
};
