// Every link within the manual leads somewhere, and so does every page that the source sends a user to.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { root } from "./support/outside.js";

const read = (path: string) => readFileSync(join(root, path), "utf8");
const filesUnder = (folder: string) =>
  readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
const withoutFences = (markdown: string) => markdown.replace(/^( *)```.*\n(?:.*\n)*?\1```$/gm, "");

const pages = [...readdirSync(root), ...filesUnder("docs")].filter((path) => path.endsWith(".md"));

/** The anchors that GitHub gives a page's headings. A repeated heading gets a number. */
function anchorsOf(markdown: string): string[] {
  const slugs = [...withoutFences(markdown).matchAll(/^#+ (.*)$/gm)].map(([, heading = ""]) =>
    heading
      .replace(/\]\([^)]*\)/g, "")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier === 0 ? slug : `${slug}-${earlier}`;
  });
}

/** A page's relative links, as paths from the repository's root. */
function linksOf(page: string): string[] {
  const prose = withoutFences(read(page)).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\((?![a-z]+:)([^)\s]+)\)/g)].map(([, link = ""]) =>
    link.startsWith("#") ? page + link : join(dirname(page), link),
  );
}

function resolves(link: string): boolean {
  const [path = "", anchor] = link.split("#");
  return existsSync(join(root, path)) && (anchor === undefined || anchorsOf(read(path)).includes(anchor));
}

test("a link to a missing page or a missing heading does not resolve", () => {
  const links = ["docs/concepts.md#verdict", "docs/concepts.md#no-such-term", "docs/no-such-page.md"];
  expect(links.map(resolves)).toEqual([true, false, false]);
  expect(linksOf("docs/concepts.md")).toEqual(expect.arrayContaining(["docs/concepts.md#hook", "docs/guides/team.md"]));
});

test("every relative link and anchor in the manual resolves", () => {
  const broken = pages.flatMap((page) => linksOf(page).flatMap((link) => (resolves(link) ? [] : `${page}: ${link}`)));
  expect(broken).toEqual([]);
});

test("every page and picture under docs/ is linked from another page", () => {
  const linked = pages.flatMap((page) =>
    linksOf(page)
      .map((link) => link.split("#")[0])
      .filter((path) => path !== page),
  );
  expect(filesUnder("docs").filter((path) => /\.(md|png)$/.test(path) && !linked.includes(path))).toEqual([]);
});

test("every page of the manual that the source names exists", () => {
  const folders = ["adapters", "bench", "cli", "examples", "infra", "ingest", "ledger", "projectors", "proto"];
  const sources = folders
    .flatMap(filesUnder)
    .filter((path) => /\.([cm]?[jt]sx?|py|sh|pl|proto|ya?ml|conf|service|html)$/.test(path))
    .filter((path) => !/\.test\.ts$|node_modules/.test(path));
  const named = sources.flatMap((source) =>
    [...read(source).matchAll(/(?<![\w/.-])docs\/[\w/-]+\.md(#[\w-]+)?/g)].map(([link]) => ({ source, link })),
  );
  expect(named.length).toBeGreaterThan(0);
  expect(named.filter(({ link }) => !resolves(link))).toEqual([]);
});
