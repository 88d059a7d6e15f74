import { joinUrlOf } from "../cluster/api";
import { authorityIn } from "../cluster/kubeconfig";
import { agentToken } from "../distributions/lineage";
import { type GateSecrets, type GateSpec, joined } from "../resources/state";
import { fullToken } from "../spec/token";

/** What a `WorkerPool` in another stack takes as its `join`. */
export interface JoinInfo {
  readonly url: string;
  /** It lets workers in, and no server. */
  readonly token: string;
  readonly distribution: "k3s" | "rke2";
  readonly version: string;
  readonly mirror?: string;
  readonly externalCloudController: boolean;
}

export function describeJoin(
  spec: GateSpec | undefined,
  secrets: GateSecrets | undefined,
  kubeconfig: string,
): JoinInfo {
  const [server] = joined(spec?.nodes ?? [], secrets?.nodes ?? []);
  return {
    url: server ? joinUrlOf(server) : "",
    token: fullToken(authorityIn(kubeconfig), "node", secrets?.agentToken ?? agentToken(secrets?.token ?? "")),
    distribution: spec?.cluster.distribution ?? "k3s",
    version: spec?.cluster.version ?? "",
    mirror: spec?.cluster.mirror,
    externalCloudController: spec?.cluster.controller !== undefined,
  };
}
