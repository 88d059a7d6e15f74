import fc from "fast-check";

export const shells = ["sh", "bash"];

const pieces = [
  ..."'\"\\\n\r\t $%!*?~#;&|<>(){}[]=-:`",
  "$(echo x)",
  "${HOME}",
  "%s",
  "\\n",
  "\\c",
  "'\\''",
  "é",
  "ā",
  "日本",
  "🙂",
  "\u0001",
  "\u007f",
  "\u0085",
  "\u2028",
];

/** Text that is rich in what shells, printf and YAML treat specially. It holds no NUL. */
export const awkwardText = fc
  .array(
    fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 3 }), fc.string({ maxLength: 4 })),
    { maxLength: 25, size: "max" },
  )
  .map((parts) => parts.join("").replaceAll("\0", ""));
