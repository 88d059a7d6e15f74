// The machine as `lab exec` sees it: a home with the lab's key, and no names but the lab's.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { succeed } from "./command.mjs";
import { home, hostsFileOf, keyFile, state } from "./paths.mjs";

async function cover(file, text) {
  const copy = join(state, `etc-${file}`);
  writeFileSync(copy, text);
  await succeed("mount", ["--bind", "-o", "ro", copy, `/etc/${file}`]);
}

/** Must run in the lab's own mount namespace. */
export async function prepareOperator() {
  mkdirSync(join(home, ".ssh"), { recursive: true, mode: 0o700 });
  mkdirSync(join(state, "pulumi"));
  await succeed("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", keyFile]);
  await succeed("mount", ["--bind", "-o", "ro", hostsFileOf(0), "/etc/hosts"]);
  await cover("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");
  // OpenSSH looks for ~/.ssh in the password file and ignores HOME.
  const users = readFileSync("/etc/passwd", "utf8");
  await cover(
    "passwd",
    users.replace(/^(root(?::[^:]*){4}):[^:]*/m, (_, start) => `${start}:${home}`),
  );
}
