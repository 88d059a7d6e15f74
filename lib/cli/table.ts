import { type Diagnostic, isError } from "../diagnostics/diagnostic";
import { format, printable } from "../diagnostics/format";

/** One row for each host, then each finding in full. */
export function table(hosts: readonly string[], diagnostics: readonly Diagnostic[]): string {
  const rows = [
    ["HOST", "RESULT", "FINDINGS"],
    ...[...new Set(hosts)].map((host) => {
      const own = diagnostics.filter(({ where }) => where.host === host);
      const result = own.some(isError)
        ? "blocked"
        : own.some(({ severity }) => severity === "warning")
          ? "warning"
          : "ok";
      return [printable(host), result, [...new Set(own.map(({ code }) => code))].join(", ")];
    }),
  ];
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const lines = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(width(column)))
      .join("  ")
      .trimEnd(),
  );
  return [lines.join("\n"), ...diagnostics.map((found) => `${found.severity}: ${format(found)}`)].join("\n\n");
}
