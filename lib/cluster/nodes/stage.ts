import { randomBytes } from "node:crypto";
import { error } from "../../diagnostics/diagnostic";
import { distributions } from "../../distributions";
import { getConfigValue } from "../../distributions/config";
import {
  exitUnlessStaged,
  listFileDigests,
  listUnstagedScript,
  stageTextScript,
  stageUploadScript,
} from "../../host/files";
import { RECORD_DIR } from "../../host/layout";
import { outboundScript } from "../../host/outbound";
import { installPolicyScript } from "../../host/prerequisites";
import { type HostSession, locateErrors } from "../../host/session";
import { joinScripts, type Script } from "../../host/shell";
import {
  type Artifact,
  claimScript,
  copyBinaryScript,
  downloadScript,
  FOREIGN_STATUS,
  isStagedScript,
  isVacantScript,
  MISMATCH_STATUS,
  type Prefetched,
  prefetchScript,
  receiveScript,
} from "../../host/stage";
import type { Step } from "../../host/step";
import { exitUnlessOwned } from "../../host/uninstall";
import { formatOwner } from "../../spec/names";
import type { Node } from "../../spec/state/node";
import type { Download } from "../artifacts/local-files";
import { checksumMismatch } from "../artifacts/releases";
import { connect, readReport, type Run, runStep } from "../run";
import { buildInstallation, getClaimant, getLayout, getRelease } from "./installation";

/** Fetches a file of the node's release to this computer, and verifies it. */
export function fetchArtifact({ releases }: Run, node: Node, artifact: Artifact): Promise<Download> {
  const { checksumsUrl } = getRelease(node);
  const folder = node.setup?.releaseFolder;
  return folder === undefined
    ? releases.download(checksumsUrl, artifact, node.timeouts.download)
    : releases.local.readArtifact(folder, node.version, checksumsUrl, artifact);
}

export const getTransferLimit = ({ timeouts }: Node, times = 1): Pick<Step, "seconds" | "timeout"> => ({
  seconds: times * timeouts.download,
  timeout: "download",
});

/** What is written to, or fetched onto, the machine. */
export const describeStaged = (node: Node): object => {
  const { machineId, architecture, offline } = node.survey;
  return [
    node.clusterId,
    formatOwner(node),
    node.version,
    machineId,
    architecture,
    offline,
    getLayout(node),
    listFileDigests(node.setup),
  ];
};

/** Has a machine download its release, with no claim and no lasting change. `stage` verifies what it got. */
export async function prefetch(run: Run, node: Node): Promise<Prefetched | undefined> {
  const { binary } = getRelease(node);
  const path = `${RECORD_DIR}-${randomBytes(12).toString("hex")}`;
  const download = prefetchScript(node.version, binary, path, node.timeouts.download);
  const script = joinScripts(buildOutboundScript(run, node), download);
  const pid = Number(await runStep(run, node, { name: `download ${binary.url}`, script, ...getTransferLimit(node) }));
  return pid > 0 ? { pid, path } : undefined;
}

/**
 * Claims a machine for the cluster and stages the verified release on it. Only the SELinux policy is installed.
 * `vacant` is true if the machine was seen to hold no node, whether ours or anyone else's.
 */
export async function stage(run: Run, node: Node, prefetched?: Prefetched): Promise<{ vacant: boolean }> {
  const output = await stageRelease(run, node, prefetched);
  await stageFiles(run, node);
  await installPolicy(run, node);
  return { vacant: output.includes("vacant") && !node.takeOver && !node.survey.adopted };
}

async function installPolicy(run: Run, node: Node): Promise<void> {
  if (!node.survey.selinux || getConfigValue(node.config, "selinux") === "false") return;
  const policy = distributions[node.distribution].selinuxPolicy(node.mirror);
  run.progress(`installing ${policy.package}`);
  const script = joinScripts(buildOutboundScript(run, node), installPolicyScript(policy));
  await runStep(run, node, { name: `install ${policy.package}`, script, ...getTransferLimit(node) });
}

/** Returns the output of the machine's own download, or nothing if the files are uploaded. */
async function stageRelease(run: Run, node: Node, prefetched: Prefetched | undefined): Promise<string> {
  const { version, timeouts, survey } = node;
  const { checksumsUrl, binary, images } = getRelease(node);
  run.progress(`connecting to ${node.host}`);
  const session = await connect(run, node);
  const claim = claimScript(getLayout(node), {
    ...getClaimant(node),
    machineId: survey.machineId,
    takeOver: node.takeOver || survey.adopted === true,
    osUpdate: node.osUpdate,
  });

  if (!survey.offline) {
    run.progress(`downloading and verifying ${binary.name} ${version}`);
    const download = downloadScript(version, checksumsUrl, binary, timeouts.download, prefetched);
    const copy = copyBinaryScript(buildInstallation(node));
    const script = joinScripts(claim, isVacantScript, buildOutboundScript(run, node), download, copy);
    return runStagingStep(session, binary, { name: `download ${binary.url}`, script, ...getTransferLimit(node, 2) });
  }
  const limit = getTransferLimit(node);
  for (const artifact of [binary, ...images]) {
    const script = joinScripts(claim, isStagedScript(version, artifact.name));
    const output = await runStagingStep(session, artifact, { name: "claim the machine", script, ...limit });
    if (output.includes("staged")) continue;
    run.progress(`downloading ${artifact.name} ${version} to this computer`);
    const { checksum, bytes } = await locateErrors(session.where, fetchArtifact(run, node, artifact));
    run.progress(`uploading ${artifact.name} ${version}`);
    const upload = await session.upload(bytes, timeouts.download);
    const receive = receiveScript(version, artifact.name, upload, checksum);
    await runStagingStep(session, artifact, { name: `verify ${artifact.name}`, script: receive, ...limit });
  }
  return "";
}

async function runStagingStep(session: HostSession, artifact: Artifact, step: Step): Promise<string> {
  const result = await session.attempt(step);
  if (result.ok) return result.stdout;
  const detail = result.stderr.trim().split("\n").at(-1) ?? "";
  if (result.status === MISMATCH_STATUS) throw session.fail(checksumMismatch(artifact.url, detail));
  if (result.status !== FOREIGN_STATUS) throw session.failure(step, result);
  const observed = `Something else was installed on the machine after it was checked: it has ${detail}.`;
  const fix = "Run `kubewright doctor` on it to see what, and how to remove it.";
  throw session.fail(error("cluster/foreign", observed, fix));
}

/** Reports `staged` if this node still owns its machine, and its release and files are there. It may exit, so it comes last. */
export const reportStagedScript = (node: Node): Script =>
  joinScripts(
    exitUnlessOwned(getClaimant(node)),
    exitUnlessStaged(listFileDigests(node.setup)),
    isStagedScript(node.version, getRelease(node).binary.name),
  );

export async function isStaged(run: Run, node: Node): Promise<boolean> {
  const step = { name: "look at the staged release", script: reportStagedScript(node) };
  return (await readReport(run, node, step)).has("staged");
}

/** Makes the downloads in the rest of a script use the node's proxy and trust its CAs. */
export function buildOutboundScript({ releases }: Run, { setup }: Node): Script {
  const cas = setup?.trustedCas && releases.local.get(setup.trustedCas);
  return outboundScript({ proxy: setup?.proxy, trustedCas: typeof cas === "string" ? cas : undefined });
}

async function findUnstagedFiles(run: Run, node: Node): Promise<string[]> {
  const digests = listFileDigests(node.setup);
  if (digests.length === 0) return [];
  const step = { name: "look at the staged files", script: listUnstagedScript(digests) };
  const missing = await runStep(run, node, step);
  return digests.filter((digest) => missing.includes(digest));
}

/** Uploads a node's files to the staging folder. They take effect when the node next starts. */
async function stageFiles(run: Run, node: Node): Promise<void> {
  for (const digest of await findUnstagedFiles(run, node)) {
    const session = await connect(run, node);
    const content = run.releases.local.get(digest);
    if (content === undefined) {
      const fix = "With --target, also target the pool's Preflight resource.";
      throw session.fail(error("state/unreadable", "This run does not have the contents of the node's files.", fix));
    }
    run.progress("uploading the node's files");
    const script =
      typeof content === "string"
        ? stageTextScript(digest, content)
        : stageUploadScript(digest, await session.upload(content.bytes, node.timeouts.download));
    await session.run({ name: "stage a file", script, ...getTransferLimit(node) });
  }
}
