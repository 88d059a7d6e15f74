import type { SourceContext } from "../../components/cloud";
import { generationSuffix } from "../naming";
import type { Project } from "./project";
import { masquerade } from "./routing";
import { hcloud } from "./sdk";
import { createServer, type ServerSettings } from "./server";
import { DEFAULT_BASTION_TYPE, DEFAULT_IMAGE } from "./spec";

export type Bastion = Extract<ServerSettings["exposure"], { bastion: unknown }>;

export const bastionName = (project: Project): string =>
  project.nameOf(project.cloud.originalName, "bastion", generationSuffix(project.args.bastion?.generation));

/** The one public VM of a private network: SSH comes in through it, and everything else goes out. */
export function createBastion(project: Project, { gate, timeouts }: SourceContext): Bastion {
  const { cloud, args } = project;
  const { args: vm, dependsOn } = createServer(
    project,
    { parent: cloud, gate, timeouts },
    {
      name: bastionName(project),
      type: args.bastion?.type ?? DEFAULT_BASTION_TYPE,
      image: args.bastion?.image ?? DEFAULT_IMAGE,
      location: args.location,
      labels: {},
      atBoot: masquerade.source,
      exposure: { firewallId: project.firewall(project.nameOf(cloud.originalName, "bastion"), undefined, cloud) },
    },
  );
  const route = project.make(
    "networkRoute",
    hcloud.NetworkRoute,
    cloud.originalName,
    { networkId: project.network.id, destination: "0.0.0.0/0", gateway: vm.privateAddress ?? "" },
    { dependsOn: [...dependsOn], deleteBeforeReplace: true },
  );
  const { host, port, user, privateKey, privateKeyPassword, hostKey } = vm;
  return { bastion: { host, port, user, privateKey, privateKeyPassword, hostKey }, dependsOn: [...dependsOn, route] };
}
