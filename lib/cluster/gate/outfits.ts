import { notAdoptable } from "../../checks/adoption";
import { checkDatastore, checkFit, checkNodeCount, checkStrangers, checkVirtualIp } from "../../checks/outfit";
import { type Diagnostic, diagnosticsOf, error, warning, within } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { lookAround } from "../../host/surroundings";
import { placed, setupOf } from "../../platform/outfit";
import { isDirect } from "../../platform/proxy";
import { sameIp } from "../../spec/address";
import { databaseOf } from "../../spec/datastore";
import type { Node } from "../../spec/node";
import type { NodeSetup } from "../../spec/setup";
import { reach, type Run } from "../run";
import { fetchArtifact, releaseOf } from "../staging";
import type { Examined } from "./examine";
import type { GateRequest } from "./request";
import type { Settled } from "./settle";

/** What state keeps of a machine's options. The contents of its files stay with the run. */
export function admitSetup(run: Run, { entry: { wanted }, survey }: Examined): NodeSetup | undefined {
  if (wanted.outfit === undefined || survey === undefined) return undefined;
  const { setup, texts } = setupOf(wanted.outfit, wanted.config, survey.subnet ? [survey.subnet, survey.address] : []);
  for (const text of texts) run.releases.local.keep(text);
  for (const { content } of wanted.outfit.userFiles) run.fleet.redactor.addFile(content);
  for (const { username, password } of Object.values(wanted.outfit.supply.registries ?? {}))
    run.fleet.redactor.add(password, password && `${username}:${password}`);
  return setup;
}

/** The gate would otherwise learn of a missing or damaged file only when it is to be uploaded. */
async function checkAirGap(run: Run, node: Node): Promise<void> {
  const { checksumsUrl, binary, images } = releaseOf(node);
  const folder = node.setup?.releaseFolder;
  if (folder === undefined) return void (await run.releases.checksums(checksumsUrl, node.timeouts.connect));
  await run.releases.local.checkVersion(await fetchArtifact(run, node, binary), binary, folder, node.version);
  for (const artifact of images) await fetchArtifact(run, node, artifact);
}

async function checkOne(
  run: Run,
  request: GateRequest,
  { choice, cluster }: Settled,
  { entry: { wanted }, facts }: Examined,
  node: Node,
  adopting: boolean,
): Promise<readonly Diagnostic[]> {
  const { outfit } = wanted;
  if (!outfit || !facts || facts.sudoRefusal || (!node.setup && Object.keys(outfit.kubelet).length === 0)) return [];
  const { virtualIp, datastore } = outfit.options;
  const files = [...outfit.ownFiles, ...outfit.userFiles].map(placed);
  // An address that the cluster had before answers by right.
  const isNew = virtualIp && !adopting && !sameIp(virtualIp.address, request.before?.cluster.setup?.virtualIp ?? "");
  const knocks = isNew && cluster.traits ? [{ address: virtualIp.address, port: cluster.traits.apiPort }] : [];
  const database = databaseOf(datastore?.endpoint ?? "")?.servers ?? [];
  try {
    const paths = files.map(({ path }) => path);
    const { cores, strangers, answers } = await lookAround(await reach(run, node), paths, [...database, ...knocks]);
    const found = [
      ...checkFit(facts, cores, wanted, outfit, choice.servers),
      ...checkStrangers(files, strangers),
      ...checkDatastore(answers.slice(0, database.length)),
      ...(virtualIp ? checkVirtualIp(facts, wanted, virtualIp, answers[database.length]) : []),
    ];
    if (facts.existing && outfit.authorities.length > 0)
      found.push(notAdoptable("The cluster has its CAs already.", "Remove `certificateAuthorities`."));
    if (outfit.supply.airGap) await checkAirGap(run, node).catch((thrown) => found.push(...diagnosticsOf(thrown)));
    return found;
  } catch (thrown) {
    return diagnosticsOf(thrown);
  }
}

/** What is wrong between a node and the rest of its cluster. */
function checkAmong({ survey, setup }: Node, servers: readonly Node[], virtualIp = ""): Diagnostic[] {
  if (sameIp(survey.address, virtualIp))
    return [error("network/virtual-ip", `The machine has the virtual IP ${virtualIp}.`, "Give a free address.")];
  const { proxy } = setup ?? {};
  const proxied = proxy ? servers.map((server) => server.survey.address).filter((one) => !isDirect(proxy, one)) : [];
  if (proxied.length === 0) return [];
  const observed = `It would reach ${listed(proxied)} through the proxy.`;
  return [warning("network/server-unreachable", observed, "Add the servers' range to `httpProxy.noProxy`.")];
}

/** The options' rules that need a machine. */
export async function checkOutfits(
  run: Run,
  request: GateRequest,
  settled: Settled,
  examined: readonly Examined[],
  nodes: readonly Node[],
): Promise<Diagnostic[]> {
  const adopting = examined.some(({ facts }) => facts?.existing);
  const servers = request.controlPlane?.servers ?? (request.role === "server" ? nodes : []);
  const found = examined.map(async (one) => {
    const node = nodes.find(({ id }) => id === one.entry.id);
    if (node === undefined) return [];
    const among = checkAmong(node, servers, settled.cluster.setup?.virtualIp);
    const own = await checkOne(run, request, settled, one, node, adopting);
    const unique = own.some(({ code }) => code === "network/virtual-ip") ? own : [...own, ...among];
    return unique.map((diagnostic) => within(one.entry.where, diagnostic));
  });
  // The members of other clusters come without a name.
  const earlier = request.others.filter(({ nodeName }) => nodeName !== undefined);
  const count = checkNodeCount(earlier.length + examined.length, settled.cluster, settled.choice.servers);
  return [...(examined.length > 0 ? count : []), ...(await Promise.all(found)).flat()];
}
