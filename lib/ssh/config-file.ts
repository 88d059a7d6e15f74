import { readdir } from "node:fs/promises";
import { join, parse } from "node:path";
import { badConfig } from "./failure";
import { abbreviateHome, MEBIBYTE, readTextFile } from "./text-file";

export interface Directive {
  /** In lower case. */
  readonly keyword: string;
  /** Everything after the keyword, as written. */
  readonly raw: string;
  /** The file and line, for diagnostics. */
  readonly origin: string;
}

export interface ConfigFile {
  readonly directives: readonly Directive[];
  /** Passes OpenSSH's check: owned by this user or root, and writable by nobody else. */
  readonly own: boolean;
}

/** Undefined when there is no such file for this user. */
export async function readConfigFile(path: string): Promise<ConfigFile | undefined> {
  const file = await readTextFile(path, MEBIBYTE);
  if (file.state === "missing" || file.state === "withheld") return undefined;
  const name = abbreviateHome(path);
  if (file.state !== "read") {
    throw badConfig(`The ssh_config file ${name} ${file.reason}.`, "Repair it, or choose another with configFile.");
  }
  const directives = file.text.split("\n").flatMap((line, index): Directive[] => {
    const [, keyword, raw = ""] = /^([^\s=#]+)\s*=?\s*(.*)$/s.exec(line.trim()) ?? [];
    if (keyword === undefined) return [];
    const origin = `${name} line ${index + 1}`;
    // Unknown keywords are passed over, since each OpenSSH release adds some. This could never be one.
    if (!/^[a-z][\w-]*$/i.test(keyword)) {
      throw badConfig(`${origin} does not start with a keyword.`, 'Write "Keyword value", or start the line with #.');
    }
    return [{ keyword: keyword.toLowerCase(), raw, origin }];
  });
  // Windows has ACLs in place of owners and modes, and Node does not show them.
  const uid = process.getuid?.();
  const own = uid === undefined || ([0, uid].includes(file.stats.uid) && (file.stats.mode & 0o022) === 0);
  return { directives, own };
}

/** Splits as OpenSSH's argv_split does: both kinds of quote, four escapes, and a comment at the start of a word. */
export function wordsOf({ raw, origin }: Directive): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quote = "";
  for (let at = 0; at < raw.length; at++) {
    const char = raw.charAt(at);
    const next = raw.charAt(at + 1);
    if (quote === "" && (char === " " || char === "\t")) {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    }
    if (word === undefined && char === "#") break;
    word ??= "";
    if (char === "\\" && (/['"\\]/.test(next) || (quote === "" && next === " "))) word += raw.charAt(++at);
    else if (quote === "" && (char === '"' || char === "'")) quote = char;
    else if (char === quote) quote = "";
    else word += char;
  }
  if (quote !== "") throw badConfig(`${origin} has a quote that is not closed.`, "Close the quote.");
  return word === undefined ? words : [...words, word];
}

/** The paths that an absolute glob(3) pattern may name, in order. Node's own glob still warns on Node 22. */
export async function expandGlob(pattern: string): Promise<string[]> {
  const { root } = parse(pattern);
  let paths = [root];
  for (const segment of pattern.slice(root.length).split(process.platform === "win32" ? /[\\/]/ : "/")) {
    if (!/[*?[]/.test(segment)) {
      paths = paths.map((path) => join(path, segment));
      continue;
    }
    const matches = globSegment(segment);
    const found = await Promise.all(
      paths.map(async (path) => {
        const names = await readdir(path).catch((): string[] => []);
        return names.filter(matches).map((name) => join(path, name));
      }),
    );
    paths = found.flat().sort();
  }
  return paths;
}

function globSegment(segment: string): (name: string) => boolean {
  const source = segment.replace(/\[(!?)([\w.-]+)\]|\*+|[^\w]/g, (token, not: string, set: string | undefined) => {
    if (set !== undefined) return `[${not ? "^" : ""}${set}]`;
    return token.startsWith("*") ? ".*" : token === "?" ? "." : `\\${token}`;
  });
  try {
    const expression = new RegExp(`^${source}$`);
    return (name) => expression.test(name) && (segment.startsWith(".") || !name.startsWith("."));
  } catch {
    return () => false; // A range such as [z-a] matches nothing.
  }
}
