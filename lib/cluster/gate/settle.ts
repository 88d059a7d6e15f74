import { randomBytes } from "node:crypto";
import { checkConfig, checkRanges } from "../../checks/config";
import { type Diagnostic, error, info, within } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { distributions } from "../../distributions";
import { mergeSsh, type SshSettings, sshSettings } from "../../spec/access";
import { httpsUrl, parseEndpoint } from "../../spec/address";
import type { Cluster } from "../../spec/cluster";
import { salvage, type Salvaged, UNKNOWN } from "../../spec/parse";
import {
  controlPlaneArgs,
  type ControlPlaneSettings,
  DEFAULT_TIMEOUTS,
  type Timeouts,
  workerPoolArgs,
} from "../../spec/pool";
import { diagnosticsOf, type Run } from "../run";
import type { GateRequest } from "./request";

/** What holds for a whole pool, before any machine is looked at. */
export interface Settled {
  readonly cluster: Cluster;
  readonly token?: string;
  readonly settings: ControlPlaneSettings;
  /** Absent where the SSH settings are unknown or invalid, so that nothing can be dialled. */
  readonly ssh?: SshSettings;
  readonly preflight: Cluster["preflight"];
  readonly timeouts: Timeouts;
  readonly certificateNames: readonly string[];
  /** Whether all that goes into the nodes is known and valid. */
  readonly complete: boolean;
  readonly configKnown: boolean;
  /** Whether the labels and taints are known. */
  readonly schedulable: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

type Parsed = Salvaged<ControlPlaneSettings>;

export async function settle(run: Run, request: GateRequest): Promise<Settled> {
  const { controlPlane } = request;
  const parsed: Parsed = controlPlane
    ? salvage(workerPoolArgs, request.args, ["machines"])
    : salvage(controlPlaneArgs, request.args, ["machines"]);
  const { value, unknown } = parsed;
  const name =
    controlPlane?.cluster.distribution ?? value.distribution ?? request.before?.cluster.distribution ?? "k3s";
  const configProblems = checkConfig(value.config ?? {}, distributions[name], controlPlane ? "node" : "cluster");
  const unusable = [...parsed.unusable, ...(configProblems.length > 0 ? ["config"] : [])];
  const usable = (...fields: string[]): boolean => !fields.some((field) => unusable.includes(field));
  const diagnostics = [...parsed.problems, ...configProblems];
  if (unknown.length > 0) diagnostics.push(deferred(`${listed(unknown)} cannot be known before \`pulumi up\`.`));

  const inherited = controlPlane?.cluster;
  const preflight = {
    mode:
      usable("preflight") && !request.offline
        ? (value.preflight?.mode ?? inherited?.preflight.mode ?? "full")
        : "static",
    waive: [...new Set([...(inherited?.preflight.waive ?? []), ...(value.preflight?.waive ?? [])])].sort(),
  };
  const givenTimeouts = { ...inherited?.timeouts, ...value.timeouts };
  const timeouts = { ...DEFAULT_TIMEOUTS, ...givenTimeouts };
  // The control plane's own gate reports what is wrong with its settings.
  const inheritedSsh = salvage(sshSettings, controlPlane?.ssh ?? {});
  const sshUsable = usable("ssh") && inheritedSsh.unusable.length === 0;

  const balancer = request.source?.loadBalancer;
  const balancers = balancer === undefined || balancer === UNKNOWN ? [] : [balancer];

  let cluster = inherited;
  if (cluster === undefined) {
    const { controller } = request;
    const given = value.config ?? {};
    const config = controller ? distributions[name].withExternalController(given, "server") : given;
    const traits = usable("config") ? distributions[name].traits(config) : undefined;
    const endpoint = parseEndpoint(value.endpoint ?? balancers[0] ?? "");
    const mayDial = !request.preview || preflight.mode === "full";
    const base = {
      id: request.before?.cluster.id ?? randomBytes(8).toString("hex"),
      name: request.pool,
      distribution: name,
    };
    const release = usable("distribution", "version", "channel", "mirror")
      ? await pinVersion(run, value, base, request.before?.cluster, mayDial ? timeouts.connect : undefined)
      : { found: [] };
    diagnostics.push(...release.found, ...(traits ? checkRanges(traits.podCidrs, traits.serviceCidrs) : []));
    cluster = {
      ...base,
      ...release.pinned,
      mirror: value.mirror,
      endpoint: endpoint &&
        traits && {
          url: httpsUrl(endpoint.host, endpoint.port ?? traits.apiPort),
          kind: value.endpoint === undefined ? "load-balancer" : "given",
        },
      traits,
      controller: typeof controller === "object" ? controller.pods : controller,
      timeouts: givenTimeouts,
      preflight,
    };
  }

  const endpointHost = parseEndpoint(value.endpoint ?? "")?.host;
  return {
    cluster,
    token:
      controlPlane || !usable("token")
        ? undefined
        : (value.token ?? request.before?.token ?? randomBytes(32).toString("hex")),
    settings: usable("config") ? value : { ...value, config: undefined },
    ssh: sshUsable ? mergeSsh(inheritedSsh.value, value.ssh ?? {}) : undefined,
    preflight,
    timeouts,
    certificateNames: [
      ...new Set([...(endpointHost ? [endpointHost] : []), ...balancers, ...(value.tlsSans ?? [])]),
    ].sort(),
    complete:
      cluster.version !== undefined &&
      balancer !== UNKNOWN &&
      usable("labels", "taints", "config", "timeouts", "endpoint", "tlsSans"),
    configKnown: usable("config"),
    schedulable: usable("labels", "taints"),
    diagnostics,
  };
}

export const deferred = (why: string): Diagnostic =>
  info(
    "preflight/deferred",
    `Checks are deferred: ${why}`,
    "None is needed. They run during `pulumi up`, before this pool's first change.",
  );

/** A channel is asked once. Only another `channel` or `version` moves the pin. `seconds` is absent where nothing may be dialled. */
async function pinVersion(
  run: Run,
  { version, channel, mirror }: ControlPlaneSettings,
  { distribution: name }: Pick<Cluster, "distribution">,
  before: Cluster | undefined,
  seconds: number | undefined,
): Promise<{ pinned?: Pick<Cluster, "version" | "channel">; found: Diagnostic[] }> {
  const distribution = distributions[name];
  const invalid = (observed: string, fix: string): { found: Diagnostic[] } => ({
    found: [error("spec/invalid", observed, fix, { property: "version" })],
  });
  if (version !== undefined) {
    if (channel !== undefined) return invalid("Both `version` and `channel` are set.", "Keep one of them.");
    if (version.includes(distribution.versionSuffix)) return { pinned: { version }, found: [] };
    return invalid(
      `${version} is not a version of ${distribution.title}.`,
      `Its versions end like ${distribution.versionSuffix}1.`,
    );
  }
  if (
    before?.version !== undefined &&
    before.distribution === name &&
    (channel === undefined || channel === before.channel)
  ) {
    return { pinned: { version: before.version, channel: before.channel }, found: [] };
  }
  if (seconds === undefined)
    return { found: [deferred("a static preview does not ask which version the channel has.")] };
  const asked = channel ?? distribution.defaultChannel;
  try {
    return {
      pinned: { version: await run.releases.resolveChannel(distribution, asked, mirror, seconds), channel: asked },
      found: [],
    };
  } catch (thrown) {
    return { found: diagnosticsOf(thrown).map((diagnostic) => within({ property: "version" }, diagnostic)) };
  }
}
