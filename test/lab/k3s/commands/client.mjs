// What the commands that manage a server have in common.
import { existsSync } from "node:fs";
import { read } from "../files.mjs";
import { isRke2 } from "../program.mjs";
import { trustServer } from "../token.mjs";

const localSupervisor = `https://127.0.0.1:${isRke2 ? 9345 : 6443}`;

/** Asks a running server, by default the local one with the token on its disk. */
export async function askServer({ server, token, "data-dir": dataDir }, path, options) {
  const file = `${dataDir}/server/token`;
  if (!token && !existsSync(file)) throw new Error(`open ${file}: no such file or directory`);
  const { ask } = await trustServer(server || localSupervisor, token || read(file).trim(), "server");
  return ask(path, { timeout: 90_000, ...options }).catch((error) => {
    throw new Error(`${options?.context ?? "see server log for details: "}${error.reason ?? error.message}`);
  });
}

export function printTable(rows, gap) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => String(row[column]).length)) + gap);
  const pad = (cell, column) => String(cell).padEnd(widths[column]);
  for (const row of rows) console.log(row.map(pad).join("").trimEnd());
}
