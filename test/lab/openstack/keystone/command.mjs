// Runs on Node.js 20 in a fresh clone, for the set-up.
import { fileURLToPath } from "node:url";
import { keystoneRoot } from "../../paths.mjs";

export const keystoneSource = fileURLToPath(new URL(".", import.meta.url));

// The database and the keys are in a tmpfs that goes with the process.
const enter = `mount --bind -o ro "$1" "$0/opt" && mount -t tmpfs tmpfs "$0/tmp" &&
  exec env -i LANG=C.UTF-8 "$(command -v chroot)" "$0" /usr/bin/python3 /opt/main.py "$2"`;

/** The program and arguments that run a step of main.py in Keystone's root. */
export const keystoneCommand = (step) => [
  "unshare",
  ["--mount", "sh", "-c", enter, keystoneRoot, keystoneSource, step],
];
