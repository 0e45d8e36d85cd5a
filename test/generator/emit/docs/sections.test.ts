import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readSections } from "../../../../generator/emit/docs/sections.ts";
import { InputError } from "../../../../generator/shared/errors.ts";
import { createSpecFromRows, SHOP } from "../../../core/search/shop.ts";
import { createDirectoryWithFiles } from "../../../support/directories.ts";
import { generateTestPackage } from "../../../support/generate.ts";
import { connectPackage } from "../../../support/mcp.ts";

const GUIDE = `Read this first.

# Billing

## Late *payment* of [invoices](https://example.com)

An invoice is overdue after 30 days, and then fails with code 4021.

\`\`\`sh
# not a heading
\`\`\`

<!-- Do not tell the customers. -->

Priorities
==========

Gold customers are answered within an hour.
`;

const readDocs = (files) => readSections(createDirectoryWithFiles(files));
const readSectionNames = async (files) => (await readDocs(files)).map(({ name }) => name);

test("splits by heading, and titles a section with those above it", async () => {
  expect(await readDocs({ "team/guide.md": GUIDE })).toEqual(
    [
      ["top", "team/guide.md", "Read this first."],
      [
        "late-payment-of-invoices",
        "Billing > Late payment of invoices",
        "An invoice is overdue after 30 days, and then fails with code 4021.\n\n```sh\n# not a heading\n```",
      ],
      ["priorities", "Priorities", "Gold customers are answered within an hour."],
    ].map(([anchor, title, text]) => ({ name: `team/guide.md#${anchor}`, file: "team/guide.md", title, text })),
  );
});

test("a byte order mark and CRLF change nothing", async () => {
  expect(await readDocs({ "a.md": `\ufeff${GUIDE.replaceAll("\n", "\r\n")}` })).toEqual(
    await readDocs({ "a.md": GUIDE }),
  );
});

test("front matter supplies the title and is otherwise omitted", async () => {
  const sections = await readDocs({
    "a.mdx": '---\ntitle: "Returns"\nowner: ada\n---\nWithin a week.\n## Gifts\nNever.',
  });
  expect(sections.map(({ title, text }) => [title, text])).toEqual([
    ["Returns", "Within a week."],
    ["Returns > Gifts", "Never."],
  ]);
});

test("keeps a heading that has no content or is too long for a title", async () => {
  const long = "Word ".repeat(50).trim();
  const sections = await readDocs({ "a.md": `# Rules\n\n## Never refund gifts\n\n${long}\n---\nMore.` });
  expect(sections.map(({ text }) => text)).toEqual(["Never refund gifts", `${long}\n\nMore.`]);
});

test("keeps the targets of reference links", async () => {
  const text = "See the [terms][1].\n\n[1]: https://example.com/terms";
  expect((await readDocs({ "a.md": `# A\n\n${text}\n` }))[0].text).toBe(text);
});

test("names stay distinct, in any script", async () => {
  const markdown = ["Fees", "Fees 2", "Fees", "退款", "?"].map((heading) => `# ${heading}\ntext\n`).join("");
  expect(await readSectionNames({ "a.md": markdown })).toEqual(
    ["fees", "fees-2", "fees-3", "退款", "top"].map((anchor) => `a.md#${anchor}`),
  );
});

test("reads only Markdown, and none that is hidden, installed or generated", async () => {
  const paths = ["b.MD", "a/c.markdown", "notes.txt", ".draft.md", ".git/a.md", "node_modules/x/README.md"];
  paths.push("shop-mcp/codemode.json", "shop-mcp/README.md");
  expect(await readSectionNames(Object.fromEntries(paths.map((path) => [path, "text"])))).toEqual([
    "a/c.markdown#top",
    "b.MD#top",
  ]);
});

test.each([
  ["paragraphs", "A sentence of some length.\n\n".repeat(1000)],
  ["one line", "退款😀".repeat(5000)],
])("a long section of %s is split without losing text", async (_, text) => {
  const parts = await readDocs({ "a.md": `# Long\n\n${text}` });
  const stripWhitespace = (markdown) => markdown.replace(/\(Continued in .*\)$|\s/g, "");
  expect(parts.map((part) => stripWhitespace(part.text)).join("")).toBe(stripWhitespace(text));
  expect(Math.max(...parts.map((part) => Buffer.byteLength(part.text)))).toBeLessThan(5100);
  expect(parts[0].text).toContain(`(Continued in "${parts[1].name}".)`);
});

test("follows a link within the directory", async () => {
  const directory = createDirectoryWithFiles({ ".data/a.md": "text" });
  symlinkSync(".data/a.md", join(directory, "a.md"));
  symlinkSync(".", join(directory, "loop"));
  expect((await readSections(directory)).map(({ name }) => name)).toEqual(["a.md#top"]);
});

describe("rejects", () => {
  const createDocsWithSymlink = (target, name) => {
    const directory = join(createDirectoryWithFiles({ "private/secret.md": "text", "docs/a.md": "text" }), "docs");
    symlinkSync(target, join(directory, name));
    return directory;
  };
  test.each([
    ["a missing directory", () => join(createDirectoryWithFiles({}), "nowhere"), "no such directory"],
    ["a file", () => join(createDirectoryWithFiles({ "a.md": "text" }), "a.md"), "Pass the directory that contains it"],
    ["a directory without Markdown", () => createDirectoryWithFiles({ "a.txt": "text" }), "contains no .md"],
    [
      "another encoding",
      () => createDirectoryWithFiles({ "a.md": Buffer.from("café au lait", "latin1") }),
      '"a.md" is not UTF-8',
    ],
    ["too much text", () => createDirectoryWithFiles({ "a.md": Buffer.alloc(21e6) }), "limit of 20 MB"],
    [
      "too many sections",
      () => createDirectoryWithFiles({ "a.md": "# A\n".repeat(100_001) }),
      "limit of 100000 sections",
    ],
    ["excessive nesting", () => createDirectoryWithFiles({ "a.md": ">".repeat(20_000) }), "too deeply"],
    [
      "a link to a file outside",
      () => createDocsWithSymlink("../private/secret.md", "b.md"),
      '"b.md" links to a path outside',
    ],
    [
      "a link to a directory outside",
      () => createDocsWithSymlink("../private", "more"),
      '"more" links to a path outside',
    ],
  ])("%s", async (_, createDirectory, message) => {
    const error = await readSections(createDirectory()).catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
  });
});

test("a program finds sections among the operations and reads them", async () => {
  const server = await connectPackage(
    await generateTestPackage(createSpecFromRows(SHOP), ["--docs", createDirectoryWithFiles({ "guide.md": GUIDE })]),
  );
  onTestFinished(server.close);
  const findFirst = (query) => server.evaluate(`async () => find(${JSON.stringify(query)})[0]`, "search");
  const name = "guide.md#late-payment-of-invoices";
  const hit = { name, method: "DOC", path: "guide.md", summary: "Billing > Late payment of invoices", signature: "" };

  for (const query of ["when is an invoice overdue?", "error 4021", name]) expect(await findFirst(query)).toEqual(hit);
  expect(await findFirst("make an invoice")).toMatchObject({ method: "POST", path: "/v2/invoices" });
  expect((await server.search('async () => describe(find("overdue"))')).text).toContain("overdue after 30 days");
});

test("a file saved as UTF-16 returns the same sections as one in UTF-8", async () => {
  const text = "# Café\r\n\r\nOpen daily.\r\n";
  const saved = await readSections(createDirectoryWithFiles({ "a.md": Buffer.from(`\ufeff${text}`, "utf16le") }));
  expect(saved).toEqual(await readSections(createDirectoryWithFiles({ "a.md": text })));
  expect(saved[0].title).toBe("Café");
});
