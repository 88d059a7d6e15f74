import { type Diagnostic, error } from "../../diagnostics/diagnostic";
import { publicHalfOf } from "../../ssh/key-pair";
import type { HetznerApi } from "./api";
import { identified, network, sshKey } from "./models";
import { type CloudSettings, OWNER_LABEL, zoneOf } from "./spec";

/** The stack that makes the shared network and key, and the name that they get. Absent where no VM is made. */
type Maker = { readonly owner: string; readonly sharedName: string } | undefined;

const missing = (property: string, what: string): Diagnostic =>
  error(
    "cloud/unavailable",
    `The project has no ${what}.`,
    "Check it in the Hetzner Console, and that the token is of that project.",
    { property },
  );

const taken = (what: string): Diagnostic =>
  error(
    "cloud/name-taken",
    `The project has ${what} already, which this stack did not make.`,
    "Set the cloud's `namePrefix`.",
  );

/** What the program says is in the project has to be there, and what it makes must not be. */
export async function checkReuse(api: HetznerApi, cloud: CloudSettings, maker: Maker): Promise<Diagnostic[]> {
  const { firewallId } = cloud;
  const noFirewall = firewallId !== undefined && !(await api.get("firewall", firewallId, identified));
  return [
    ...(await checkNetwork(api, cloud, maker)),
    ...(maker ? await checkKey(api, cloud, maker) : []),
    ...(noFirewall ? [missing("firewallId", `firewall ${firewallId}`)] : []),
  ];
}

async function checkNetwork(
  api: HetznerApi,
  { network: given, location, networkZone }: CloudSettings,
  maker: Maker,
): Promise<Diagnostic[]> {
  if (given?.id === undefined) {
    const namesakes = maker ? await api.list("networks", network, { name: maker.sharedName }) : [];
    return namesakes
      .filter(({ labels }) => labels[OWNER_LABEL] !== maker?.owner)
      .map(({ name }) => taken(`a network named ${name}`));
  }
  const found = await api.get("network", given.id, network);
  if (found === undefined) return [missing("network.id", `network ${given.id}`)];
  const zone = networkZone ?? (location && zoneOf(location));
  if (!zone || found.subnets.some((subnet) => subnet.network_zone === zone)) return [];
  return [
    error(
      "cloud/unavailable",
      `Network ${found.name} has no subnet in ${zone}.`,
      "Add one, before the cloud uses the network.",
      { property: "network.id" },
    ),
  ];
}

async function checkKey(
  api: HetznerApi,
  { sshKey: given = {} }: CloudSettings,
  { owner, sharedName }: NonNullable<Maker>,
): Promise<Diagnostic[]> {
  const half =
    given.privateKey === undefined ? undefined : await publicHalfOf(given.privateKey, given.privateKeyPassword);
  if (half && "problem" in half)
    return [
      error("ssh/bad-key", `${half.problem}.`, "Give a private key that can be read.", {
        property: "sshKey.privateKey",
      }),
    ];
  const keys = await api.list("ssh_keys", sshKey);
  const same = half && keys.find((key) => key.public_key.trim().split(/\s+/).slice(0, 2).join(" ") === half.publicKey);

  if (given.name !== undefined) {
    if (!keys.some(({ name }) => name === given.name)) return [missing("sshKey.name", `SSH key named "${given.name}"`)];
    if (half === undefined || same?.name === given.name) return [];
    return [
      error(
        "ssh/bad-key",
        `privateKey is not the private half of "${given.name}".`,
        "Give the matching key, or leave `name` out.",
        { property: "sshKey" },
      ),
    ];
  }
  const foreign = keys.filter(({ labels }) => labels[OWNER_LABEL] !== owner);
  if (same && foreign.includes(same)) {
    return [
      error(
        "cloud/name-taken",
        `The project has this key already, as "${same.name}", and takes each key once.`,
        `Add name: "${same.name}".`,
        { property: "sshKey" },
      ),
    ];
  }
  return foreign.filter(({ name }) => name === sharedName).map(({ name }) => taken(`an SSH key named ${name}`));
}
