import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { test } from "node:test";

const root = join(__dirname, "../..");
const read = (file: string) => readFileSync(join(root, file), "utf8");

const SOURCES = "{.ci,.github,bench,docs,examples,lib,scripts,test}";
const find = (...patterns: string[]) =>
  globSync(patterns, { cwd: root, exclude: (path) => path.endsWith("node_modules") }).map((file) =>
    file.replaceAll(sep, "/"),
  );
const pages = find("*.md", `${SOURCES}/**/*.md`);

const withoutBlocks = (markdown: string) => markdown.replace(/^( *)```.*?^\1```$/gms, "");

/** The anchors that GitHub gives the headings. A repeated one gets a number. */
function listAnchors(markdown: string) {
  const slugs = [...withoutBlocks(markdown).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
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

/** The links to files of the repository. URLs are left out, since a test dials nothing. */
function listLinks(page: string, markdown = read(page)) {
  const prose = withoutBlocks(markdown).replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)/gm)]
    .map(([, inline, defined]) => inline ?? defined)
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [path, anchor] = link.split("#");
      return { link, anchor, file: path === "" ? page : posix.join(posix.dirname(page), path) };
    });
}

const findBroken = (page: string, markdown?: string) =>
  listLinks(page, markdown)
    .filter(
      ({ file, anchor }) => !existsSync(join(root, file)) || (anchor && !listAnchors(read(file)).includes(anchor)),
    )
    .map(({ link }) => `${page}: ${link}`);

test("each link in a Markdown file leads to a file, and to a heading in it", () => {
  for (const page of ["README.md", "examples/README.md", "docs/guides/ssh.md"]) assert.ok(pages.includes(page), page);
  assert.deepEqual(
    pages.flatMap((page) => findBroken(page)),
    [],
  );
});

test("a link to a missing file or heading would be found", () => {
  const markdown = "[a](gone.md) [b](guides/ssh.md#gone) [c](#gone) [d](guides/ssh.md#host-keys) `[e](code.md)`";
  assert.deepEqual(findBroken("docs/README.md", markdown), [
    "docs/README.md: gone.md",
    "docs/README.md: guides/ssh.md#gone",
    "docs/README.md: #gone",
  ]);
});

test("each page that a message or a comment names exists", () => {
  const named = find("*.{md,mjs}", `${SOURCES}/**/*.{md,ts,mjs,yml}`).flatMap((file) =>
    [...read(file).matchAll(/(?<![\w/])docs\/[\w/-]+\.md/g)].map(([page]) => ({ file, page })),
  );
  assert.notEqual(named.length, 0);
  assert.deepEqual(
    named.filter(({ page }) => !existsSync(join(root, page))),
    [],
  );
});

test("the index lists every page", () => {
  const listed = ["docs/README.md", ...listLinks("docs/README.md").map(({ file }) => file)];
  assert.deepEqual(
    pages.filter((page) => page.startsWith("docs/") && !listed.includes(page)),
    [],
  );
});

test("of the pages that the package ships, only the two READMEs link to one that it leaves out", () => {
  const isLeftOut = (file: string) => file.startsWith("docs/development/") || file === "CONTRIBUTING.md";
  const shipped = pages.filter((page) => /^(docs\/|README|CHANGELOG)/.test(page) && !isLeftOut(page));
  assert.deepEqual(shipped.filter((page) => listLinks(page).some(({ file }) => isLeftOut(file))).sort(), [
    "README.md",
    "docs/README.md",
  ]);
});
