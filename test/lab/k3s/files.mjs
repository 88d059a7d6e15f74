import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export const read = (path) => readFileSync(path, "utf8");

export function write(path, text, mode = 0o600) {
  mkdirSync(dirname(path), { recursive: true, mode: path.startsWith("/etc/") ? 0o755 : 0o700 });
  writeFileSync(`${path}.tmp`, text, { mode });
  renameSync(`${path}.tmp`, path);
}

export function readOrCreate(path, create) {
  if (!existsSync(path)) write(path, create());
  return read(path).trim();
}
