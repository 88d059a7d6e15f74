#!/usr/bin/env node
// Stands in for pulumi-resource-command, after provider/pkg/provider/remote at 1.2.1. It has only remote.Command.
import { randomBytes } from "node:crypto";
import { serveProvider } from "../cloud/plugin/bridge.mjs";
import { output } from "../cloud/plugin/fields.mjs";
import { runRemotely } from "./ssh.mjs";

const optional = (names) => Object.fromEntries(names.split(" ").map((name) => [name, {}]));
const endpoint = {
  host: { required: true },
  ...optional("user password port privateKey privateKeyPassword agentSocketPath dialErrorLimit perDialTimeout hostKey"),
};
const printed = new Map();

const Command = {
  fields: {
    connection: { required: true, of: { ...endpoint, proxy: { of: endpoint } } },
    triggers: { replaces: true, ordered: true },
    ...optional("create update delete environment stdin logging addPreviousOutputInEnv"),
    stdout: output,
    stderr: output,
  },
  async create(_, inputs) {
    const id = randomBytes(4).toString("hex");
    printed.set(id, inputs.create ? await runRemotely(inputs.create, inputs) : { stdout: "", stderr: "" });
    return id;
  },
  async update(_, id, inputs) {
    const command = inputs.update ?? inputs.create;
    if (command) printed.set(id, await runRemotely(command, inputs));
  },
  read: (_, id) => printed.get(id) ?? {},
  delete: async (_, __, state) => state.delete && runRemotely(state.delete, state),
};

serveProvider({ name: "command", resources: { Command }, configure() {}, isNotFound: () => false });
