// Reads the INI dialect of gopkg.in/gcfg.v1 1.2.3. ReadInto, unlike ReadFileInto, does not skip a byte order mark.

const identifier = /\p{L}[\p{L}\p{Nd}-]*/uy;
const escapes = { "\\": "\\", '"': '"', n: "\n", t: "\t" };
const booleans = { true: true, yes: true, on: true, 1: true, false: false, no: false, off: false, 0: false };

class Scanner {
  at = 0;

  constructor(text) {
    this.text = text;
    if (text.includes("\0")) this.fail("illegal character NUL", text.indexOf("\0"));
  }

  fail(message, at = this.at) {
    const lines = this.text.slice(0, at).split("\n");
    throw new Error(`${lines.length}:${Buffer.byteLength(lines.at(-1)) + 1}: ${message}`);
  }

  match(pattern) {
    pattern.lastIndex = this.at;
    const [found] = pattern.exec(this.text) ?? [];
    this.at += found?.length ?? 0;
    return found;
  }

  /** Takes the next token if it fits. */
  take(pattern) {
    this.match(/[ \t\r]*([;#][^\n]*)?/y);
    return this.match(pattern);
  }

  endOfLine = () => this.take(/\n|$/y) !== undefined;

  expected(what) {
    const stray = this.take(/[^\p{L}\n"[\]=]/uy);
    if (!stray) this.fail(`expected ${what}`);
    const code = stray.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
    this.fail(`illegal character U+${code}${/\p{C}/u.test(stray) ? "" : ` '${stray}'`}`, this.at - stray.length);
  }

  /** Blanks around the value go, and so does every carriage return, even between quotes. */
  value() {
    this.match(/[ \t\r]*/y);
    const start = this.at;
    let [value, kept, quoted] = ["", 0, false];
    while (quoted || !/^[\n;#]?$/.test(this.text[this.at] ?? "")) {
      const character = this.text[this.at++];
      if (character === undefined || character === "\n") this.fail("string not terminated", start);
      if (character === '"') quoted = !quoted;
      else if (character === "\\" && quoted)
        value += escapes[this.match(/[\\"nt]/y) ?? this.fail("unknown escape sequence")];
      else if (character === "\\") {
        const next =
          this.match(/\r?["\n]/y) ?? this.fail("unquoted '\\' must be followed by new line or double quote", start);
        if (next.endsWith('"')) value += '"';
      } else if (character !== "\r") value += character;
      if (quoted || !" \t\r".includes(character)) kept = value.length;
    }
    return value.slice(0, kept);
  }
}

function convert(type, value) {
  if (type === "boolean") {
    const word = value?.toLowerCase() ?? "true";
    if (!Object.hasOwn(booleans, word)) throw new Error(`failed to parse bool \`${value}\``);
    return booleans[word];
  }
  if (value === undefined) throw new Error("blank value not supported for type");
  if (type === "integer" && !/^([+-]?\d+|0x[\da-f]+)$/i.test(value))
    throw new Error(`failed to parse "${value}" as int`);
  if (type === "duration" && !/^[+-]?(0|(\d*\.?\d+(ns|us|µs|ms|s|m|h))+)$/.test(value)) {
    throw new Error(`time: invalid duration "${value}"`);
  }
  return value;
}

/**
 * `schema` gives each section's variables a type: string, boolean, integer, duration or list. Names are in lower case.
 * What it lacks is dropped, as by gcfg.FatalOnly.
 */
export function readGcfg(text, schema) {
  const scanner = new Scanner(text);
  const config = Object.fromEntries(Object.keys(schema).map((section) => [section, {}]));
  let section, subsection;
  while (scanner.at < text.length) {
    if (scanner.endOfLine()) continue;
    if (scanner.take(/\[/y)) {
      section = scanner.take(identifier) ?? scanner.expected("section name");
      subsection = scanner.take(/"([^"\\\n]|\\["\\])*"/y);
      if (subsection === '""') scanner.fail("empty subsection name");
      if (!scanner.take(/]/y)) scanner.expected(subsection ? "right bracket" : "subsection name or right bracket");
      if (!scanner.endOfLine()) scanner.expected("EOL, EOF, or comment");
      continue;
    }
    if (!section) scanner.expected("section header");
    const name = scanner.take(identifier) ?? scanner.expected("section header or variable declaration");
    const value = scanner.endOfLine() ? undefined : scanner.take(/=/y) ? scanner.value() : scanner.expected("'='");
    const [values, key] = [config[section.toLowerCase()], name.toLowerCase()];
    const type = !subsection && schema[section.toLowerCase()]?.[key];
    try {
      if (type === "list") values[key] = value === undefined ? [] : [...(values[key] ?? []), value];
      else if (type) values[key] = convert(type, value);
    } catch (error) {
      throw new Error(`${error.message} at section "${section}", variable "${name}"`);
    }
  }
  return config;
}
