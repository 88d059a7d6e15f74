// After pkg/cli/token upstream. The new token has no environment variable.
import { readFlags } from "../config.mjs";
import { typed } from "../flags.mjs";
import { defaultDataDir, program, route } from "../program.mjs";
import { askServer } from "./client.mjs";

async function rotate(args) {
  const known = typed("string", "data-dir kubeconfig token server new-token");
  const config = readFlags(args, { known, aliases: { d: "data-dir", s: "server", t: "token" } });
  console.log(
    "\x1b[33mWARNING\x1b[0m: Recommended to keep a record of the old token. If restoring from a snapshot, you must " +
      "use the token associated with that snapshot.",
  );
  const body = { newToken: config["new-token"] ?? "" };
  // Upstream looks for the token in the default folder, whatever --data-dir says.
  await askServer({ ...config, "data-dir": defaultDataDir }, route("token"), { method: "PUT", body, context: "" });
  console.log(`Token rotated, restart ${program} nodes with new token`);
}

export const subcommands = { rotate };
