import { distributions } from "../../distributions";
import { isOn, lastOf } from "../../distributions/config";
import type { Config, DistributionName, Settings } from "../../spec/pool";
import { noAnswer, type Run } from "../run";
import { readEncryptionStage } from "../servers/encryption";
import type { GateRequest } from "./request";

const KEY = "secrets-encryption";

/**
 * A database of the user's outlives all servers, so the config has to say whether its Secrets are encrypted. With a
 * `token` of the user's, it may hold an earlier cluster, which must be left as it is.
 */
export function chooseDatastoreEncryption(
  { before }: GateRequest,
  name: DistributionName,
  { datastore, apiServer, config = {}, token }: Settings,
): Config {
  const given = apiServer?.secretsEncryption ?? lastOf(config, KEY);
  if (!datastore || given !== undefined || distributions[name].encryptsSecrets({})) return {};
  const on = before ? before.nodes.some((node) => isOn(node.config, KEY)) : token === undefined;
  return on ? { [KEY]: true } : {};
}

/** Whether the servers are seen to have no key. */
export async function lacksEncryptionKey(run: Run, { before }: GateRequest): Promise<boolean> {
  const stages = await Promise.all(before?.nodes.map((node) => readEncryptionStage(run, node).catch(noAnswer)) ?? []);
  return stages.includes("off") && !stages.includes("on");
}
