import type { Diagnostic } from "../../diagnostics/diagnostic";
import { parseEncryptionStage } from "../../host/encryption";
import { computeRevision } from "../../host/install";
import { isExpiring, parseServiceState } from "../../host/observe";
import { observeServerScript } from "../../host/observe-server";
import { listDueActions, predictOsUpdateRecord } from "../../host/os-update";
import { parseSnapshots, type SnapshotStore } from "../../host/snapshot-files";
import { isRestoreFile } from "../../spec/restore";
import type { Controller } from "../../spec/state/controller";
import type { Node } from "../../spec/state/node";
import type { Manifest } from "../../spec/state/objects";
import { computeDigest } from "../../util/digest";
import { readyCommand } from "../kubernetes/kubectl";
import { describeDrift, parseRegistrationFault, registrationScript } from "../nodes/drift";
import { buildInstallation, getLayout } from "../nodes/installation";
import { awaitAll, explainHostGone, readReport, type Run } from "../run";
import { observeDrains } from "./observe-drains";
import { hasSameNameOrAddress } from "./remove";
import type { ServerState } from "./steps";

/** A cluster's desired servers, and what state knows about the existing ones. */
export interface ServerSet {
  readonly desired: readonly Node[];
  readonly token: string;
  readonly controller?: Controller;
  /** The snapshot that the program's `restore` names. */
  readonly snapshot?: string;
  /** The values that the distribution's own charts have from their first install on. */
  readonly chartConfigs?: readonly Manifest[];
  readonly record: ServerRecord;
}

/** Updated after each step, so that a run that fails can still store it. */
export interface ServerRecord {
  /** The servers that have joined, by machine id. */
  readonly members: Map<string, Node>;
  /** The machine ids of the servers that this run has started. */
  readonly started: Set<string>;
  restoreRound: number;
  /** The Nodes that came back with a snapshot have not been cleared yet. */
  restoring: boolean;
  /** When the first of the servers' certificates expires. */
  expires?: string;
}

export interface ObservedServer extends ServerState {
  readonly node: Node;
  readonly version?: string;
  readonly expires?: string;
  /** Why it needs a restart even if the program has not changed. */
  readonly drift?: string;
  readonly snapshots?: SnapshotStore;
  readonly problems: readonly Diagnostic[];
}

/** An update first waits for a killed run's step. In a preview, new machines do not have our record yet. */
type Purpose = "update" | "preview" | "refresh";

async function observeServer(run: Run, servers: ServerSet, node: Node, purpose: Purpose): Promise<ObservedServer> {
  const { token, snapshot, record } = servers;
  const desired = servers.desired.includes(node);
  const getRevision = (one: Node): string => computeRevision(buildInstallation(one, token));
  const { machineId: id, nodeName: name, address } = node.survey;
  const recorded = record.members.get(id);
  const base = { node, id, name, address, desired, recorded: recorded !== undefined, problems: [] };
  const unreachable = { ...base, reachable: false, datastore: false, serving: false };
  // A server in maintenance may be switched off at any time, so no plan counts on it.
  if (desired && node.maintenance) return { ...unreachable, current: true };
  const seconds = node.timeouts.download + node.timeouts.ready + 60;
  try {
    const script = observeServerScript(getLayout(node), {
      recover: purpose === "update",
      checkReady: readyCommand(node),
      reportRegistration: registrationScript(node),
      snapshot,
    });
    const report = await readReport(run, node, { name: "look at the server", script, seconds, timeout: "ready" });
    const state = parseServiceState(report);
    // A rebuilt machine may answer at a recorded server's address, with the same host key.
    const same =
      state.machineId === id ||
      (purpose === "preview" && desired && state.machineId === undefined && recorded === undefined);
    if (!same) return { ...unreachable, current: false };
    const serving = report.has("serving");
    const registration = parseRegistrationFault(report);
    const drift = describeDrift(node, registration, state) ?? (serving ? undefined : "its API does not answer");
    const encryption = parseEncryptionStage(report);
    const keyless = state.datastore && (encryption ?? "on") !== "on";
    const [{ version, rounds } = node] = servers.desired;
    return {
      ...base,
      ...state,
      name,
      reachable: true,
      serving,
      drift,
      current: state.revision === getRevision(node) && registration !== "missing" && !isExpiring(state.expires),
      outdated: state.version !== version,
      oldToken: state.tokenDigest !== undefined && state.tokenDigest !== computeDigest(token),
      encryption,
      oldKey: !keyless && state.keyRound < (rounds?.encryptionKey ?? 0),
      // A leaving server hands over only what is in its snapshot folder, so a path elsewhere does not count.
      hasSnapshot: isRestoreFile(snapshot)
        ? desired
        : report.has("snapshot") && (desired || !snapshot?.startsWith("/")),
      snapshots: parseSnapshots(report),
      osUpdate: desired && state.clusterId === node.clusterId ? listDueActions(node.osUpdate, state.osUpdate) : [],
    };
  } catch (thrown) {
    const current = recorded !== undefined && getRevision(recorded) === getRevision(node);
    const osUpdate = desired ? listDueActions(node.osUpdate, predictOsUpdateRecord(recorded?.osUpdate)) : [];
    return { ...unreachable, current, osUpdate, problems: explainHostGone(thrown) };
  }
}

export async function observeServers(run: Run, servers: ServerSet, purpose: Purpose): Promise<ObservedServer[]> {
  const { desired, record } = servers;
  const leaving = [...record.members]
    .filter(([id]) => !desired.some(({ survey }) => survey.machineId === id))
    .map(([, node]) => ({ ...node, rounds: desired[0]?.rounds, drain: desired[0]?.drain, maintenance: undefined }));
  const observed = await awaitAll([...desired, ...leaving].map((node) => observeServer(run, servers, node, purpose)));
  // After a killed run, state may still list a server whose successor has joined under the same name. Removing the old
  // one would remove the successor.
  const isReplaced = (old: ObservedServer): boolean =>
    !old.desired &&
    !old.datastore &&
    observed.some((other) => other.desired && other.datastore && hasSameNameOrAddress(other.node, old.node));
  const present = observed.filter((server) => !isReplaced(server));
  return purpose === "refresh" ? present : observeDrains(run, present);
}
