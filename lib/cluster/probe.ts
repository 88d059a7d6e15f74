import { checkMachine } from "../checks/machine";
import { addressOf, givenAddress, nodeIpsOf, nodeNameOf, ownClaim, type Wanted } from "../checks/wanted";
import { type Diagnostic, diagnosticsOf, error, warning, type Where, within } from "../diagnostics/diagnostic";
import { architectures } from "../distributions";
import { inspectExisting } from "../host/existing";
import { type Facts, gatherFacts, tryRelease } from "../host/facts";
import type { Questions } from "../host/facts-script";
import type { ReachOptions } from "../host/fleet";
import { passwordsIn } from "../platform/proxy";
import type { Access } from "../spec/access";
import { isIp, rangeOf, sameIp, subnetOf } from "../spec/address";
import type { Survey } from "../spec/node";
import type { DistributionName } from "../spec/pool";
import type { Route } from "../ssh/types";
import { askCommand } from "./kubectl";
import type { Run } from "./run";

const LIST_SERVERS = "/api/v1/nodes?labelSelector=node-role.kubernetes.io/etcd";

export interface Probe {
  readonly access: Access;
  readonly route: Route;
  readonly where: Where;
  readonly wanted: Wanted;
  readonly distribution: DistributionName;
  readonly mirror: string | undefined;
  readonly peers: Questions["peers"];
  readonly connect: ReachOptions;
}

export interface Probed {
  readonly diagnostics: readonly Diagnostic[];
  readonly facts?: Facts;
  /** Absent where too little could be learned to install the machine. */
  readonly survey?: Survey;
  /** The version whose files it tried to fetch. */
  readonly version?: string;
}

/**
 * Logs in, reads the facts in one round trip, and runs every rule that needs no other machine. With an `earlier` probe
 * of this run, its facts are judged anew.
 */
export async function probe(
  run: Run,
  { access, route, where, wanted, distribution: name, mirror, peers, connect }: Probe,
  earlier?: Probed,
): Promise<Probed> {
  if (earlier && earlier.facts === undefined) return earlier;
  const { distribution, version, outfit } = wanted;
  const airGap = Boolean(outfit?.supply.airGap);
  const releaseUrls = Object.fromEntries(
    Object.entries(architectures).flatMap(([machine, architecture]) =>
      version === undefined || airGap || !distribution.architectures.includes(architecture)
        ? []
        : [[machine, distribution.release(version, architecture, mirror).checksumsUrl] as const],
    ),
  );
  try {
    run.fleet.redactor.add(...passwordsIn(outfit?.proxy));
    const remote = await run.fleet.reach(access, where, connect);
    const layout = distribution.layout(wanted.role, wanted.config);
    const questions = {
      layout,
      modules: wanted.traits?.modules ?? [],
      tools: distribution.tools,
      policy: distribution.selinuxPolicy(mirror),
      releaseUrls,
      outbound: { proxy: outfit?.proxy, trustedCas: outfit?.supply.trustedCas },
      peers,
    };
    const read = earlier?.facts ?? (await gatherFacts(remote, questions));
    const outdated = earlier !== undefined && earlier.version !== version && !airGap;
    const plain = outdated ? { ...read, release: await tryRelease(remote, questions) } : read;
    const running = plain.installed.running.includes(layout.unit) && plain.sudoRefusal === undefined;
    // A node that another stack installed, or that this one gave up, is adopted like any other.
    const ours = ownClaim(plain, wanted)?.nodeName !== undefined;
    const listServers =
      wanted.role === "server" ? askCommand({ ...wanted, distribution: name }, LIST_SERVERS) : undefined;
    const facts =
      wanted.adopt && running && !ours && !earlier
        ? { ...plain, existing: await inspectExisting(remote, layout, listServers) }
        : plain;
    const found = [
      ...remote.session.warnings,
      ...checkMachine(facts, wanted),
      ...(await checkRelease(run, facts, releaseUrls[facts.machine], connect.timeoutMs / 1000)),
    ];
    const address = addressOf(facts, wanted);
    const architecture = architectures[facts.machine];
    const given = outfit?.interface === undefined ? givenAddress(wanted) : address;
    const own = facts.addresses.find((local) => sameIp(local.address, address ?? ""));
    // A forwarded port on loopback leads to sshd, but not to the API.
    const forwarded =
      route.hostname === "localhost" || (isIp(route.hostname) && rangeOf(route.hostname) === "loopback");
    const survey: Survey | undefined =
      address === undefined || architecture === undefined
        ? undefined
        : {
            // An adopted node of ours has its machine's id on its Node.
            machineId: (facts.existing ? facts.claim : ownClaim(facts, wanted))?.machineId ?? facts.fingerprint,
            nodeName: nodeNameOf(facts, wanted),
            reachedAt: route.direct && !forwarded ? route.hostname : undefined,
            address,
            interface: facts.addresses.find((local) => sameIp(local.address, given ?? ""))?.interface,
            mtu: facts.mtus[own?.interface ?? ""],
            nodeIps: nodeIpsOf(facts, wanted),
            subnet: outfit?.proxy && own && subnetOf(own.cidr),
            architecture,
            offline: airGap || facts.release?.ok === false,
            selinux: facts.selinux.enforcing,
            adopted: facts.existing && true,
            pins: { ...remote.session.pins },
            loginKeys: { ...remote.session.identity },
          };
    return { facts, survey, version, diagnostics: found.map((diagnostic) => within(where, diagnostic)) };
  } catch (thrown) {
    return { diagnostics: diagnosticsOf(thrown) };
  }
}

async function checkRelease(
  run: Run,
  { release }: Facts,
  url: string | undefined,
  seconds: number,
): Promise<Diagnostic[]> {
  if (release === undefined || release.ok || url === undefined) return [];
  if (/(error:|ERROR) 404/.test(release.message)) {
    return [
      error("release/unavailable", `There is no ${url}: the server answers 404.`, "Check `version` and `mirror`."),
    ];
  }
  const observed = `The machine could not fetch ${url}.\n${run.fleet.redactor.tail(release.message)}`;
  try {
    await run.releases.checksums(url, seconds);
  } catch (thrown) {
    return diagnosticsOf(thrown).map((local) => ({ ...local, observed: `${observed}\n${local.observed}` }));
  }
  const fix =
    "None is needed: the binary and the system's images will be uploaded. Your own images need a registry that it can reach.";
  return [warning("host/no-route", observed, fix)];
}
