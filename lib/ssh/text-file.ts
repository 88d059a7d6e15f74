import { constants, type Stats } from "node:fs";
import { open, stat } from "node:fs/promises";
import { homedir, userInfo } from "node:os";
import { dirname, join, sep } from "node:path";
import { errnoOf } from "./failure";

export const MEBIBYTE = 1024 * 1024;

export type TextFile =
  | { readonly state: "read"; readonly text: string; readonly stats: Stats }
  | { readonly state: "missing" }
  /** `withheld` is another user's, as when a container's HOME is /root and its user is not. ssh passes those over. */
  | { readonly state: "unreadable" | "withheld"; readonly reason: string };

/** Decodes what editors and PowerShell write (UTF-8 or UTF-16, with or without a BOM). */
export function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const even = bytes.subarray(0, bytes.length - (bytes.length % 2));
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return even.toString("utf16le");
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) {
    return Buffer.from(even).swap16().toString("utf16le");
  }
  return bytes.toString();
}

/** Drops BOMs anywhere, since joined files have them in the middle, and the odd spaces that web pages paste in. */
export const tidy = (text: string): string =>
  text
    .replace(/[\uFEFF\u200B]/g, "")
    .replace(/[\u00A0\u202F]/g, " ")
    .replace(/\r+\n?/g, "\n");

export async function readTextFile(path: string, limit: number, clean = tidy): Promise<TextFile> {
  try {
    // O_NONBLOCK: opening a FIFO would otherwise wait for a writer for ever.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = await file.stat();
      if (stats.isCharacterDevice()) return { state: "read", text: "", stats };
      if (!stats.isFile()) return { state: "unreadable", reason: "is not a regular file" };
      if (stats.size > limit) return { state: "unreadable", reason: `is larger than ${limit / MEBIBYTE} MiB` };
      return { state: "read", text: clean(decode(await file.readFile())), stats };
    } finally {
      await file.close();
    }
  } catch (thrown) {
    const errno = errnoOf(thrown);
    if (["ENOENT", "ENOTDIR", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"].includes(errno)) return { state: "missing" };
    const owner = (await stat(path).catch(() => undefined))?.uid;
    const withheld = errno === "EACCES" && owner !== process.getuid?.();
    return { state: withheld ? "withheld" : "unreadable", reason: `cannot be read (${errno})` };
  }
}

export function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run under a uid that has no passwd entry.
    return process.env.USER ?? process.env.LOGNAME ?? "root";
  }
}

/** Expands `~`, and `~name` on the assumption that homes are siblings: Node cannot look up another user. */
export function expandHome(path: string): string {
  const [, name, rest = ""] = /^~([^/\\]*)(.*)$/s.exec(path) ?? [];
  if (name === undefined) return path;
  return name === "" || name === localUser() ? join(homedir(), rest) : join(dirname(homedir()), name, rest);
}

export const abbreviateHome = (path: string): string =>
  path.startsWith(homedir() + sep) ? `~${path.slice(homedir().length)}` : path;
