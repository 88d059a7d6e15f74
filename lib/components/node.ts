import type { types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { warning } from "../diagnostics/diagnostic";
import { eventLine } from "../diagnostics/event";
import { format } from "../diagnostics/format";
import { componentOf, type Node } from "../spec/node";
import type { PortableHop } from "../ssh/types";

export interface HopConnection {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly hostKey?: string;
  readonly agentSocketPath?: string;
  readonly password?: pulumi.Output<string>;
  readonly privateKey?: pulumi.Output<string>;
  readonly privateKeyPassword?: pulumi.Output<string>;
}

/** What `command.remote.Command` takes as its `connection`. Only the credentials in it are secret. It has a key only where the program gives one. */
export interface NodeConnection extends HopConnection {
  readonly proxy?: HopConnection;
}

export interface ClusterNode {
  /** Its name in Kubernetes. */
  readonly name: string;
  /** The name or address at which this computer reaches it. */
  readonly address: string;
  /** The address at which the other nodes reach it. */
  readonly privateAddress: string;
  readonly connection: NodeConnection;
}

function guarded({
  host,
  port,
  user,
  hostKey,
  agentSocketPath,
  password,
  privateKey,
  privateKeyPassword,
}: PortableHop): HopConnection {
  return {
    host,
    port,
    user,
    ...(hostKey === undefined ? {} : { hostKey }),
    ...(agentSocketPath === undefined ? {} : { agentSocketPath }),
    ...(password === undefined ? {} : { password: pulumi.secret(password) }),
    ...(privateKey === undefined ? {} : { privateKey: pulumi.secret(privateKey) }),
    ...(privateKeyPassword === undefined ? {} : { privateKeyPassword: pulumi.secret(privateKeyPassword) }),
  };
}

/** Inline programs share a process, and each of their runs has a monitor of its own. */
const warnedRuns = new WeakSet<object>();

function warnOfWithheldKey(component: pulumi.Resource, node: Node, key: string): void {
  const run = pulumi.runtime.getMonitor() ?? component;
  if (warnedRuns.has(run)) return;
  warnedRuns.add(run);
  const diagnostic = warning(
    "ssh/key-withheld",
    `\`nodes[].connection\` leaves out ${key}, since the program does not name that key, and no agent holds it. A Command that is given the connection cannot log in with it.`,
    "Load the key into an agent with `ssh-add`. Or name it as `privateKey`, which lets it into the stack's state, encrypted.",
    { resource: componentOf(node) },
  );
  void pulumi.log.debug(eventLine({ type: "diagnostic", diagnostic }), component);
  void pulumi.log.warn(format(diagnostic), component);
}

/**
 * Worked out in the program at each run, since it depends on the operator's ssh_config and agent.
 * @internal
 */
export async function describeNode(component: pulumi.Resource, node: Node): Promise<ClusterNode> {
  const { access, survey, timeouts } = node;
  const { portableConnection } = await import("../ssh/portable.js");
  const portable = await portableConnection({ ...access, seconds: timeouts.connect }, survey.pins, survey.loginKeys);
  const withheld = portable.withheldKey ?? portable.proxy?.withheldKey;
  if (withheld !== undefined) warnOfWithheldKey(component, node, withheld);
  const connection = {
    ...guarded(portable),
    ...(portable.proxy ? { proxy: guarded(portable.proxy) } : {}),
  } satisfies types.input.remote.ConnectionArgs;
  return { name: survey.nodeName, address: portable.host, privateAddress: survey.address, connection };
}
