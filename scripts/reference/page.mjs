import { readdirSync, readFileSync } from "node:fs";
import ts from "typescript";

const components = new URL("../../lib/components/", import.meta.url);
export const PAGE = new URL("../../docs/reference/arguments.md", import.meta.url);

const ROOTS = ["ControlPlaneArgs", "WorkerPoolArgs", "JoiningWorkerPoolArgs", "CloudControllerManagerArgs"];

const oneLine = (text) => text.replace(/\s+/g, " ").trim();

function docsOf(node) {
  const doc = node.jsDoc?.at(-1);
  const text = (comment) => oneLine(ts.getTextOfJSDocComment(comment) ?? "");
  const tag = (name) => text(doc?.tags?.find(({ tagName }) => tagName.text === name)?.comment);
  return { about: text(doc?.comment), default: tag("default"), example: tag("example") };
}

/** A type as it is written, without the `Input<…>` that nearly every one has. */
function typeOf(node) {
  if (ts.isTypeReferenceNode(node) && /^(pulumi\.)?Input$/.test(node.typeName.getText()))
    return typeOf(node.typeArguments[0]);
  if (ts.isArrayTypeNode(node)) {
    const element = typeOf(node.elementType);
    return element.includes(" | ") ? `(${element})[]` : `${element}[]`;
  }
  if (ts.isUnionTypeNode(node)) return node.types.map(typeOf).join(" | ");
  if (ts.isTypeReferenceNode(node) && node.typeArguments)
    return `${node.typeName.getText()}<${node.typeArguments.map(typeOf).join(", ")}>`;
  return oneLine(node.getText());
}

/** The interfaces that the components' arguments lead to, each after the first that names it. */
export function readInterfaces() {
  const declarations = readdirSync(components)
    .map((file) => ts.createSourceFile(file, readFileSync(new URL(file, components), "utf8"), "ESNext", true))
    .flatMap(({ statements }) => statements.filter(ts.isInterfaceDeclaration));
  const found = new Map();
  function visit(name) {
    const node = declarations.find((one) => one.name.text === name);
    if (node === undefined || found.has(name)) return;
    const parents = node.heritageClauses?.flatMap(({ types }) => types.map((one) => one.expression.getText())) ?? [];
    const fields = node.members.map((member) => ({
      name: member.name.getText(),
      optional: member.questionToken !== undefined,
      type: typeOf(member.type),
      ...docsOf(member),
    }));
    found.set(name, { name, parents, fields, ...docsOf(node) });
    for (const next of [...parents, ...fields.flatMap(({ type }) => type.match(/\w+Args\b/g) ?? [])]) visit(next);
  }
  ROOTS.forEach(visit);
  return [...found.values()];
}

export function renderPage(interfaces) {
  const link = (name) => `[${name}](#${name.toLowerCase()})`;
  const row = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  function fieldRow({ name, optional, type, about, example, default: fallback }) {
    const named = interfaces.filter((one) => type.match(/\w+/g).includes(one.name)).map((one) => link(one.name));
    const meaning = [about, example && `Example: \`${example}\`.`, named.length > 0 && `See ${named.join(", ")}.`];
    return row([`\`${name}\``, `\`${type}\``, optional ? fallback : "required", meaning.filter(Boolean).join(" ")]);
  }
  const sections = interfaces.flatMap(({ name, about, parents, fields }) => [
    `## ${name}`,
    [about, parents.length > 0 && `It also has the fields of ${parents.map(link).join(" and ")}.`]
      .filter(Boolean)
      .join(" "),
    [row(["field", "type", "default", "meaning"]), row(Array(4).fill("---")), ...fields.map(fieldRow)].join("\n"),
  ]);
  return `${[
    "# Reference",
    "Every argument of the components. A field may be an Output unless its text says otherwise. The clouds' arguments are in\n[Hetzner](hetzner.md) and [OpenStack](openstack.md). `npm run reference` writes this page from the source's JSDoc.",
    "<!-- prettier-ignore-start -->",
    ...sections.filter(Boolean),
    "<!-- prettier-ignore-end -->",
  ].join("\n\n")}\n`;
}
