/** Every diagnostic code. The spellings are public, and each has a section in docs/diagnostics.md. */
export const codes = [
  "spec/invalid",
  "ssh/unreachable",
  "ssh/no-identity",
  "ssh/auth-rejected",
  "ssh/bad-key",
  "ssh/unused-passphrase",
  "ssh/host-key-changed",
  "ssh/host-key-revoked",
  "ssh/bad-config",
  "ssh/incompatible",
  "host/step-failed",
] as const;

export type Code = (typeof codes)[number];
