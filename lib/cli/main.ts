#!/usr/bin/env node
import { isError } from "../diagnostics/diagnostic";
import { printable } from "../diagnostics/format";
import { doctor } from "./doctor";
import { parseOptions, USAGE, UsageError } from "./options";
import { status } from "./status";
import { statusTable, table } from "./table";

async function main(): Promise<number> {
  const options = parseOptions(process.argv.slice(2), process.env);
  if (options === "help") {
    console.log(USAGE);
    return 0;
  }
  if (options.command === "status") {
    const found = await status(options);
    console.log(options.json ? JSON.stringify(found, undefined, 2) : statusTable(found));
    return found.diagnostics.some(isError) || found.nodes.some(({ ready }) => !ready) ? 1 : 0;
  }
  const diagnostics = await doctor(options);
  const hosts = options.machines.map(({ given }) => given);
  console.log(options.json ? JSON.stringify({ diagnostics }, undefined, 2) : table(hosts, diagnostics));
  return diagnostics.some(isError) ? 1 : 0;
}

main().then(
  (code) => (process.exitCode = code),
  (thrown: unknown) => {
    console.error(thrown instanceof UsageError ? `${printable(thrown.message)}\n\n${USAGE}` : thrown);
    process.exitCode = thrown instanceof UsageError ? 2 : 1;
  },
);
