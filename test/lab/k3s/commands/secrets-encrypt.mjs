// After pkg/cli/secretsencrypt upstream.
import { readFlags } from "../config.mjs";
import { typed } from "../flags.mjs";
import { route } from "../program.mjs";
import { askServer, printTable } from "./client.mjs";

const aliases = { d: "data-dir", o: "output", s: "server", t: "token" };
const read = (args, names) => readFlags(args, { known: typed("string", names), aliases });

async function status(args) {
  const config = read(args, "data-dir token server output");
  const state = await askServer(config, route("encrypt/status"));
  if (config.output?.toLowerCase() === "json") return console.log(JSON.stringify(state, null, "\t"));
  if (state.enable === undefined) return console.log("Encryption Status: Disabled, no configuration file found");
  console.log(`Encryption Status: ${state.enable ? "Enabled" : "Disabled"}\nCurrent Rotation Stage: ${state.stage}`);
  console.log(`Server Encryption Hashes: ${state.hasherror ?? "All hashes match"}\n`);
  const keys = [state.activekey, ...(state.inactivekeys ?? [])].map((key, index) => [
    index ? "" : " *",
    ...key.split(" "),
  ]);
  printTable([["Active", "Key Type", "Name"], ["------", "--------", "----"], ...keys], 2);
}

async function rotateKeys(args) {
  const request = { method: "PUT", body: { stage: "rotate_keys" } };
  await askServer(read(args, "data-dir token server"), route("encrypt/config"), request);
  console.log("keys rotated, reencryption finished");
}

async function enable(args) {
  const request = { method: "PUT", body: { enable: true } };
  await askServer(read(args, "data-dir token server"), route("encrypt/config"), request);
  console.log("secrets-encryption enabled");
}

export const subcommands = { status, enable, "rotate-keys": rotateKeys };
