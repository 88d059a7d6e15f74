import { sshFields } from "../spec/access";
import type { Role } from "../spec/node";
import { pathOf } from "../spec/parse";
import { supply } from "../spec/supply";
import type { Draft, Entry, Machine, Place } from "./draft";
import { type Args, idOf, isArgs, type Value } from "./value";

const IDENTITY = ["host", "name", "privateAddress", "hostKey"];
const isLogin = ({ path }: Entry): boolean => Object.hasOwn(sshFields, path[0] ?? "");

/** What all of these machines have alike goes to the place above them. */
function hoist(machines: readonly Machine[], above: Place, wanted: (entry: Entry) => boolean): void {
  const [first] = machines;
  for (const [key, entry] of first?.entries ?? []) {
    if (IDENTITY.includes(entry.path[0] ?? "") || !wanted(entry)) continue;
    const id = idOf(entry.value);
    const alike = machines.flatMap(({ entries }) => entries.get(key) ?? []).filter(({ value }) => idOf(value) === id);
    const path = isLogin(entry) ? ["ssh", ...entry.path] : entry.path;
    if (alike.length < machines.length || above.get(path) !== undefined) continue;
    above.put({ ...entry, path, from: new Set(alike.flatMap(({ from }) => [...from])) });
    for (const { entries } of machines) entries.delete(key);
  }
}

/** A pool inherits `ssh`, so the control plane gets only those logins that hold for its workers too. */
export function hoistShared(draft: Draft): void {
  hoist(draft.machines, draft.controlPlane, isLogin);
  hoist(draft.machinesOf("server"), draft.controlPlane, (entry) => !isLogin(entry));
  hoist(draft.machinesOf("agent"), draft.workers, () => true);
}

function withValue(args: Args, [name = "", ...rest]: readonly string[], value: Value): Args {
  const old = Object.hasOwn(args, name) ? args[name] : undefined;
  return Object.assign(args, { [name]: rest.length > 0 ? withValue(isArgs(old) ? old : {}, rest, value) : value });
}

/** A place's arguments, and the key of the entry at each property path in them. */
export function argsOf(place: Place): { args: Args; properties: Map<string, string> } {
  const args: Args = {};
  const properties = new Map<string, string>();
  const lists = new Map<string, Value[]>();
  for (const [key, { path, value, item }] of place.entries) {
    const list = lists.get(pathOf(path)) ?? [];
    properties.set(pathOf(item ? [...path, list.length] : path), key);
    if (item) list.push(value);
    lists.set(pathOf(path), list);
    withValue(args, path, item ? list : value);
  }
  return { args, properties };
}

const FIRST = ["version", "channel", "token", "endpoint", "tlsSans", "ssh"];

/** The arguments of the control plane or of the worker pool. */
export function poolArgs(draft: Draft, role: Role): Args {
  const machines = draft.machinesOf(role).map((machine) => argsOf(machine).args);
  const { args: servers } = argsOf(draft.controlPlane);
  const first = Object.fromEntries(
    Object.entries(servers)
      .filter(([name]) => FIRST.includes(name))
      .sort(([a], [b]) => FIRST.indexOf(a) - FIRST.indexOf(b)),
  );
  if (role === "server") return { distribution: draft.choices.distribution, ...first, ...servers, machines };
  const inherits = ([name, value]: [string, Value]): boolean =>
    Object.hasOwn(supply.shape, name) && idOf(value) === idOf(servers[name] ?? null);
  return {
    ...Object.fromEntries(Object.entries(argsOf(draft.workers).args).filter((one) => !inherits(one))),
    machines,
  };
}

/** k3s encrypts only when told to, so a datastore's cluster did not where its description is silent. */
export function carryDatastoreEncryption({ controlPlane, notes, choices }: Draft): void {
  const has = (path: string): boolean => controlPlane.get(path) !== undefined;
  if (choices.distribution !== "k3s" || !has("datastore.endpoint") || !has("token")) return;
  if (has("apiServer.secretsEncryption")) return;
  controlPlane.set("apiServer.secretsEncryption", false);
  notes.add("`secretsEncryption` is false, as in the cluster described. If the datastore is empty, set it to true.");
}
