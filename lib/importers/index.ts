import type { Diagnostic } from "../diagnostics/diagnostic";
import { carryDatastoreEncryption, hoistShared } from "./assemble";
import { describe } from "./describe";
import type { Choices, Draft } from "./draft";
import type { Leftover } from "./field";
import { type Asked, escaped, programOf } from "./program";
import { badFile } from "./source";
import { vet } from "./vet";

export interface Imported {
  /** TypeScript. It starts with the report, as a comment. */
  readonly program: string;
  /** What to do before the first preview, and what was not carried over. It holds no secret. */
  readonly report: string;
  readonly leftovers: readonly Leftover[];
  readonly asked: readonly Asked[];
}

function leftoversOf({ roots }: Draft): Leftover[] {
  const all = roots.flatMap((root) => root.leftovers());
  const named = all.map(({ field, reason }) => ({ field: field.replace(/:? $/, "") || "document 1", reason }));
  return [...new Map(named.map((one) => [JSON.stringify(one), one])).values()];
}

const section = (title: string, lines: readonly string[]): string[] => (lines.length > 0 ? ["", title, ...lines] : []);

const commandFor = ({ name, secret }: Asked): string =>
  `  pulumi config set --secret ${name}  # ${secret.from}${secret.reveal() === undefined ? ", in plain text" : ""}`;

const lineOf = ({ code, observed }: Diagnostic): string => `  - ${code}: ${observed}`;

/** Turns another tool's description of a cluster into a program. Nothing is dialled, and nothing is written. */
export async function importFile(file: string, choices: Choices): Promise<Imported> {
  const { draft, format } = await describe(file, choices);
  const servers = draft.machinesOf("server");
  hoistShared(draft);
  carryDatastoreEncryption(draft);
  const errors = await vet(draft);
  if (draft.machinesOf("server").length === 0) {
    const faults = servers.slice(0, 10).map(({ field }) => `${field.path}: ${field.fault}`);
    const observed = [`${file} is ${format}, and has no server with a usable address.`, ...faults];
    throw badFile(observed.map(escaped).join("\n"), "List the servers in it, each with a name or an address.");
  }
  const leftovers = leftoversOf(draft);
  const listing = leftovers.map(({ field, reason }) => `  - ${field}: ${reason}`);
  const { code, asked } = programOf(draft);
  const filled = format.includes("ansible") ? ", with any template filled in" : "";
  const lines = [
    `Imported from ${file}, ${format}.`,
    ...[...draft.notes].flatMap((note) => ["", ...note.split("\n")]),
    ...section(
      `Set these secrets. Each command asks for the value of the field named${filled}:`,
      asked.map(commandFor),
    ),
    ...section("Not carried over:", listing),
    ...section("A preview will refuse this until it is corrected:", errors.map(lineOf)),
  ].map(escaped);
  const comment = lines.map((line) => `// ${line}`.trimEnd()).join("\n");
  return { program: `${comment}\n\n${code}`, report: lines.join("\n"), leftovers, asked };
}
