import { Readable } from "node:stream";
import { type Diagnostic, DiagnosticError, diagnosticsOf, error, info } from "../../diagnostics/diagnostic";
import { counted } from "../../diagnostics/format";
import { lastOf } from "../../distributions/config";
import type { Remote } from "../../host/remote";
import { Report } from "../../host/report";
import type { Script } from "../../host/shell";
import {
  beginReceiptScript,
  digestScript,
  endReceiptScript,
  listSnapshotsScript,
  MOVED_PREFIX,
  parseSnapshots,
  PIECE_MIB,
  readPieceScript,
  receivePieceScript,
  type SnapshotFile,
  type SnapshotStore,
} from "../../host/snapshot-files";
import type { Node } from "../../spec/node";
import { allOf, isGone, reach, type Run, whereOf } from "../run";
import { layoutOf } from "../staging";

const MEBIBYTE = 2 ** 20;

/** A server, and the snapshots on its disk. */
export interface Holder {
  readonly node: Node;
  readonly snapshots: SnapshotStore;
}

const sizeOf = (files: readonly SnapshotFile[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);
const inMebibytes = (bytes: number): string => `${Math.ceil(bytes / MEBIBYTE)} MiB`;

export const describeSnapshots = (files: readonly SnapshotFile[]): string =>
  `${counted(files.length, "snapshot")} (${inMebibytes(sizeOf(files))})`;

/** The files that may be copies of this one. Only their digests can tell. */
const findCopies = (file: SnapshotFile, { files }: SnapshotStore): SnapshotFile[] =>
  files.filter(({ name, bytes }) => bytes === file.bytes && name.endsWith(file.name));

/** Gives each file that no receiver seems to have to the one with the most room left. Where one does not fit, it throws. */
export function assignSnapshots(leaver: Holder, receivers: readonly Holder[]): Map<SnapshotFile, Holder> {
  const spare = new Map(receivers.map((receiver) => [receiver, receiver.snapshots.spareBytes]));
  const { files } = leaver.snapshots;
  return new Map(
    files.map((file) => {
      const holder = receivers.find(({ snapshots }) => findCopies(file, snapshots).length > 0);
      if (holder) return [file, holder];
      const [roomiest, bytes = 0] = [...spare].sort(([, a], [, b]) => b - a)[0] ?? [];
      if (roomiest === undefined || bytes < file.bytes) throw new DiagnosticError(explainNoRoom(leaver, receivers));
      spare.set(roomiest, bytes - file.bytes);
      return [file, roomiest];
    }),
  );
}

const notMoved = (node: Node, cause: string, fix: string): Diagnostic =>
  error(
    "backup/not-moved",
    `Server ${node.survey.nodeName} stays, since its snapshots would go with it. ${cause}`,
    `${fix} Or copy them elsewhere, and delete them from ${layoutOf(node).snapshotDir} on ${node.survey.nodeName}.`,
    whereOf(node),
  );

function explainNoRoom({ node, snapshots }: Holder, receivers: readonly Holder[]): Diagnostic {
  if (receivers.length === 0) return notMoved(node, "No other server can be reached.", "Bring one back.");
  const rooms = receivers.map(
    (one) =>
      `${one.node.survey.nodeName} can spare ${inMebibytes(one.snapshots.spareBytes)} in ${layoutOf(one.node).snapshotDir}.`,
  );
  return notMoved(node, [`It has ${describeSnapshots(snapshots.files)}.`, ...rooms].join("\n"), "Make room there.");
}

async function listSnapshots(run: Run, node: Node): Promise<Holder> {
  const step = { name: "list the snapshots", script: listSnapshotsScript(layoutOf(node)) };
  return { node, snapshots: parseSnapshots(new Report(await (await reach(run, node)).run(step))) };
}

/** The name stays, unless the receiver's retention would count the file or another file has that name. */
function chooseName({ name }: SnapshotFile, digest: string, { node }: Holder, taken: readonly string[]): string {
  const scheduled = name.startsWith(lastOf(node.config, "etcd-snapshot-name") ?? "etcd-snapshot");
  const usual = scheduled ? `${MOVED_PREFIX}${name}` : name;
  return taken.includes(usual) ? `${MOVED_PREFIX}${digest.slice(0, 12)}-${name}` : usual;
}

/** Says whether there was anything to copy. */
async function copySnapshot(run: Run, leaver: Node, file: SnapshotFile, receiver: Holder): Promise<boolean> {
  const [source, target] = [await reach(run, leaver), await reach(run, receiver.node)];
  const { download: seconds } = receiver.node.timeouts;
  const perform = (remote: Remote, name: string, script: Script): Promise<string> =>
    remote.run({ name: `${name} ${file.name}`, script, seconds, timeout: "download", confidential: true });
  const readDigest = async (remote: Remote, path: string): Promise<string> =>
    (await perform(remote, "verify", digestScript(path))).slice(0, 64);

  const digest = await readDigest(source, file.path);
  const { snapshots } = await listSnapshots(run, receiver.node);
  for (const { path } of findCopies(file, snapshots)) if ((await readDigest(target, path)) === digest) return false;

  const layout = layoutOf(receiver.node);
  await perform(target, "receive", beginReceiptScript(layout, receiver.node.survey.nodeName));
  for (let index = 0; index * PIECE_MIB * MEBIBYTE < file.bytes; index += 1) {
    const moving = `${leaver.survey.nodeName}: moving ${file.name} to ${receiver.node.survey.nodeName}`;
    run.progress(moving, `${index * PIECE_MIB} of ${inMebibytes(file.bytes)}`);
    const piece = Buffer.from(await perform(source, "read", readPieceScript(file.path, index)), "base64");
    const upload = await target.upload(() => Readable.from([piece]), seconds);
    await perform(target, "receive", receivePieceScript(layout, upload, index));
  }
  const taken = snapshots.files.map(({ name }) => name);
  const path = `${layout.snapshotDir}/${chooseName(file, digest, receiver, taken)}`;
  await perform(target, "verify", endReceiptScript(layout, path, digest, file.modified));
  return true;
}

/**
 * Sees to it that each snapshot of a server that is about to be uninstalled has a verified copy on one of the others.
 * It deletes nothing, so a run that was killed is simply repeated.
 */
export async function moveSnapshots(run: Run, node: Node, others: readonly Node[]): Promise<void> {
  const leaver = await listSnapshots(run, node);
  if (leaver.snapshots.files.length === 0) return;
  const receivers = await allOf(
    others
      .filter(({ survey }) => survey.machineId !== node.survey.machineId)
      .map((other) =>
        listSnapshots(run, other).catch((thrown: unknown) => {
          if (!isGone(thrown)) throw thrown;
          return [];
        }),
      ),
  );
  const assigned = assignSnapshots(leaver, receivers.flat());
  const moved: string[] = [];
  try {
    for (const [file, receiver] of assigned)
      if (await copySnapshot(run, node, file, receiver)) moved.push(`${file.name} to ${receiver.node.survey.nodeName}`);
  } catch (thrown) {
    const stays = notMoved(node, "They could not all be copied.", "Remove the cause and run again.");
    throw new DiagnosticError(stays, ...diagnosticsOf(thrown));
  }
  if (moved.length === 0) return;
  const observed = `Moved the snapshots of ${node.survey.nodeName}:\n${moved.join("\n")}`;
  run.report(info("backup/saved", observed, "None is needed. `restore` takes the same names.", whereOf(node)));
}
