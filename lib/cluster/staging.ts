import { type Diagnostic, diagnosticsOf, error, warning } from "../diagnostics/diagnostic";
import { distributions } from "../distributions";
import { lastOf } from "../distributions/config";
import type { Release } from "../distributions/distribution";
import { type Layout, record } from "../host/layout";
import { installPolicyScript } from "../host/prerequisites";
import { placed, type Remote, type Step } from "../host/remote";
import { sh } from "../host/shell";
import {
  type Artifact,
  claimScript,
  downloadScript,
  FOREIGN_STATUS,
  isStagedScript,
  isVacantScript,
  MISMATCH_STATUS,
  receiveScript,
} from "../host/stage";
import { type Claimant, onlyIfOwned, releaseScript, uninstallScript } from "../host/uninstall";
import { CNI_REMAINS } from "../platform/cni";
import { type Node, ownerOf } from "../spec/node";
import type { Download } from "./local-files";
import { checksumMismatch } from "./releases";
import { isGone, reach, type Run, whereOf } from "./run";
import { outboundOf, stageFiles, unstagedFiles } from "./stage-files";

export function layoutOf(node: Node): Layout {
  const layout = distributions[node.distribution].layout(node.role, node.config);
  if (!node.setup?.chartCni) return layout;
  const { files, interfaces } = CNI_REMAINS;
  return { ...layout, remove: [...layout.remove, ...files], interfaces: [...layout.interfaces, ...interfaces] };
}

export const releaseOf = (node: Node): Release =>
  distributions[node.distribution].release(
    node.version,
    node.survey.architecture,
    node.mirror,
    node.cni,
    node.imageSets,
  );

/** A verified file of the node's release, on this computer. */
export function fetchArtifact({ releases }: Run, node: Node, artifact: Artifact): Promise<Download> {
  const { checksumsUrl } = releaseOf(node);
  const folder = node.setup?.releaseFolder;
  return folder === undefined
    ? releases.download(checksumsUrl, artifact, node.timeouts.download)
    : releases.local.release(folder, node.version, checksumsUrl, artifact);
}

const transferLimit = ({ timeouts }: Node, times = 1): Pick<Step, "seconds" | "timeout"> => ({
  seconds: times * timeouts.download,
  timeout: "download",
});

export const claimantOf = (node: Node): Claimant => ({ clusterId: node.clusterId, owner: ownerOf(node) });

/**
 * Claims a machine for the cluster and puts the verified release on it. Of a node, only its SELinux policy is installed.
 * `vacant` is true where the machine was seen to hold no node, ours or another's.
 */
export async function stage(run: Run, node: Node): Promise<{ vacant: boolean }> {
  const said = await stageRelease(run, node);
  await stageFiles(run, node);
  await installPolicy(run, node);
  return { vacant: said.includes("vacant") && !node.takeOver && !node.survey.adopted };
}

async function installPolicy(run: Run, node: Node): Promise<void> {
  if (!node.survey.selinux || lastOf(node.config, "selinux") === "false") return;
  const policy = distributions[node.distribution].selinuxPolicy(node.mirror);
  run.progress(`installing ${policy.package}`);
  const step = {
    name: `install ${policy.package}`,
    script: sh`${[outboundOf(run, node), installPolicyScript(policy)]}`,
    ...transferLimit(node),
  };
  await (await reach(run, node)).run(step);
}

/** Gives what the download printed. */
async function stageRelease(run: Run, node: Node): Promise<string> {
  const { version, timeouts, survey } = node;
  const { checksumsUrl, binary, images } = releaseOf(node);
  run.progress(`connecting to ${node.host}`);
  const remote = await reach(run, node);
  const claim = claimScript(layoutOf(node), {
    ...claimantOf(node),
    machineId: survey.machineId,
    takeOver: node.takeOver || survey.adopted === true,
  });

  if (!survey.offline) {
    run.progress(`downloading and verifying ${binary.name} ${version}`);
    const script = sh`${[claim, isVacantScript, outboundOf(run, node), downloadScript(version, checksumsUrl, binary, timeouts.download)]}`;
    return staging(remote, binary, { name: `download ${binary.url}`, script, ...transferLimit(node, 2) });
  }
  for (const artifact of [binary, ...images]) {
    const script = sh`${[claim, isStagedScript(version, artifact.name)]}`;
    if (
      (await staging(remote, artifact, { name: "claim the machine", script, ...transferLimit(node) })).includes(
        "staged",
      )
    )
      continue;
    run.progress(`downloading ${artifact.name} ${version} to this computer`);
    const { checksum, bytes } = await placed(remote.where, fetchArtifact(run, node, artifact));
    run.progress(`uploading ${artifact.name} ${version}`);
    const upload = await remote.upload(bytes, timeouts.download);
    const receive = receiveScript(version, artifact.name, upload, checksum);
    await staging(remote, artifact, { name: `verify ${artifact.name}`, script: receive, ...transferLimit(node) });
  }
  return "";
}

async function staging(remote: Remote, artifact: Artifact, step: Step): Promise<string> {
  const outcome = await remote.attempt(step);
  if (outcome.ok) return outcome.stdout;
  const detail = outcome.stderr.trim().split("\n").at(-1) ?? "";
  if (outcome.status === MISMATCH_STATUS) throw remote.fail(checksumMismatch(artifact.url, detail));
  if (outcome.status !== FOREIGN_STATUS) throw remote.failure(step, outcome);
  throw remote.fail(
    error(
      "cluster/foreign",
      `Something else was installed on the machine after it was checked: it has ${detail}.`,
      "Run `kubewright doctor` on it to see what, and how to remove it.",
    ),
  );
}

/** Whether the machine is still this entry's, with its release in place. */
export async function isStaged(run: Run, node: Node): Promise<boolean> {
  if ((await unstagedFiles(run, node)).length > 0) return false;
  const script = sh`${[onlyIfOwned(claimantOf(node)), isStagedScript(node.version, releaseOf(node).binary.name)]}`;
  return (await (await reach(run, node)).run({ name: "look at the staged release", script })).includes("staged");
}

/** Takes the node off a machine, which stays claimed and keeps its staged release. */
export async function uninstall(run: Run, node: Node): Promise<void> {
  run.progress(`uninstalling ${node.survey.nodeName}`);
  const script = uninstallScript(layoutOf(node), claimantOf(node));
  await (await reach(run, node)).run({ name: "uninstall", script, ...transferLimit(node) });
}

/** Leaves the machine as it was found. One that is gone is reported, and does not hold up a removal. */
export async function release(run: Run, node: Node): Promise<void> {
  run.progress(`cleaning ${node.host}`);
  try {
    const script = releaseScript(layoutOf(node), claimantOf(node));
    await (await reach(run, node)).run({ name: "uninstall", script, ...transferLimit(node) });
  } catch (thrown) {
    if (!isGone(thrown)) throw thrown;
    run.report(notCleaned(node, diagnosticsOf(thrown)));
  }
}

export const notCleaned = (node: Node, causes: readonly Diagnostic[]): Diagnostic =>
  warning(
    "host/not-cleaned",
    ["Nothing was removed from the machine.", ...causes.map(({ observed }) => observed)].join("\n"),
    `If the machine comes back, run this on it: sudo ${record.uninstall}`,
    whereOf(node),
  );
