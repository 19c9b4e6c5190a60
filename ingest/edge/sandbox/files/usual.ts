// What programs need in order to run. A sandbox lists what it shows, and not what it hides, since a socket accepts
// connections even on a read-only mount, and no search of a whole disk for secrets is quick enough.
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";

// biome-ignore format: a vocabulary reads best as a sentence
export const systemPaths = [
  "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/snap", "/nix/store", "/gnu/store",
  "/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig",
];

/** Toolchains and plain settings in the user's home. */
// biome-ignore format: a vocabulary reads best as a sentence
const homeTools = [
  ".nvm", ".volta", ".fnm", ".bun", ".deno", ".asdf", ".pyenv", ".rbenv", ".rustup", ".cargo", ".sdkman", ".nix-profile",
  ".local/share/fnm", ".local/share/mise", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx",
  ".local/pipx", ".local/share/pnpm", ".local/share/claude", ".config/mise", ".tool-versions",
  ".gitconfig", ".gitignore", ".gitignore_global", ".config/git",
  ".profile", ".bash_profile", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".inputrc", ".terminfo",
];

/** Package managers fail without a cache. Unless the policy lets them write the real one, they get an empty one. */
// biome-ignore format: a vocabulary reads best as a sentence
export const homeCaches = [
  ".cache", ".npm", ".yarn/berry", ".bun/install/cache", ".local/share/pnpm/store", ".local/state", ".cargo/registry",
  ".cargo/git", "go/pkg", ".m2/repository", ".gradle",
];

/** Variables that name the certificates of a company's own authority. */
// biome-ignore format: a vocabulary reads best as a sentence
const certificateVariables = [
  "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
];

/** The paths that the programs on the PATH are likely to need. Many will be absent. */
export function toolPaths(env: NodeJS.ProcessEnv, userHome: string): string[] {
  const onPath = (env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return [
    ...homeTools.map((name) => join(userHome, name)),
    ...onPath.flatMap((folder) => [folder, ...besidePrograms(folder, userHome)]),
    ...certificateVariables.flatMap((name) => env[name] || []),
  ];
}

/** What the programs in a folder load: the packages around them, or the other folders of their prefix. */
export function besidePrograms(folder: string, userHome: string): string[] {
  const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
  if (packages) return [packages];
  const prefix = dirname(folder);
  if (basename(folder) !== "bin" || prefix === userHome) return [];
  // In ~/.local, share holds every application's data.
  const data = prefix === join(userHome, ".local") ? [] : ["share", "conf", "ssl", "pkg", "pyvenv.cfg"];
  return ["lib", "lib64", "libexec", "include", ...data].map((name) => join(prefix, name));
}
