// One Neutron network and its router: a namespace that routes between the ports and answers ARP for them. So a server
// sees a plain subnet, while every packet passes connection tracking.
import { nft, startRouting, tryIp } from "../../cloud/site/namespace.mjs";
import { succeed } from "../../command.mjs";
import { inNetworkOf, ip, plugIn, unplug } from "../../network.mjs";
import { routerOf } from "../api/routers.mjs";
import { deviceOf, rulesFor } from "./rules.mjs";

export class Segment {
  #tenancy;
  #network;
  #holder;
  #uplink;
  #floating = [];
  #rules;

  static async start(tenancy, network) {
    const segment = new Segment();
    [segment.#tenancy, segment.#network, segment.#holder] = [tenancy, network, await startRouting()];
    return segment;
  }

  get #inside() {
    return inNetworkOf(this.#holder.pid);
  }

  /** `slotOf` gives the lab address of a router. */
  async follow(slotOf) {
    const tenancy = this.#tenancy;
    const isHere = ({ network_id }) => network_id === this.#network.id;
    const routed = tenancy.subnets.filter(
      (subnet) => isHere(subnet) && routerOf(tenancy, subnet.id)?.external_gateway_info,
    );
    const router = routed[0] && routerOf(tenancy, routed[0].id);
    const ports = tenancy.ports.filter((port) => isHere(port) && /^(compute:|Octavia)/.test(port.device_owner));
    const floating = tenancy.floatingips.filter(({ port_id }) => ports.some(({ id }) => id === port_id));
    const routerAddress = router?.external_gateway_info.external_fixed_ips[0].ip_address;
    const rules = rulesFor(tenancy, { ports, floating, routed, routerAddress });
    const addresses = floating.map(({ floating_ip_address }) => floating_ip_address);

    if (rules !== this.#rules) await nft(rules, this.#inside);
    this.#rules = rules;
    await this.#connect(router && slotOf(router.id));
    await this.#claim(addresses);
  }

  async #connect(slot) {
    if (slot === this.#uplink) return;
    await this.#claim([]);
    if (this.#uplink) await unplug(this.#uplink);
    if (slot) await plugIn(slot, this.#holder.pid);
    this.#uplink = slot;
  }

  async #claim(addresses) {
    const changes = [
      ...this.#floating.filter((address) => !addresses.includes(address)).map((address) => ["delete", address]),
      ...addresses.filter((address) => !this.#floating.includes(address)).map((address) => ["add", address]),
    ];
    if (changes.length === 0) return;
    await ip(
      changes.map(([verb, address]) => `address ${verb} ${address}/32 dev eth0`),
      this.#inside,
    );
    // The lab may remember the address under another's MAC.
    for (const [, address] of changes) await tryIp(`neighbour flush to ${address}`);
    this.#floating = addresses;
  }

  /** Gives the namespace of `pid` its interface, set up as Neutron's DHCP does it. It sends from the first address. */
  async plugIn(pid, port, addresses = [port.fixed_ips[0].ip_address]) {
    const { cidr, gateway_ip: gateway } = this.#tenancy.find("subnets", port.fixed_ips[0].subnet_id);
    const [device, { mtu }] = [deviceOf(port), this.#network];
    await ip(
      [
        `link add ${device} mtu ${mtu} address 02:6b:77:00:01:01 type veth peer name ens3 mtu ${mtu} address ${port.mac_address} netns ${pid}`,
        ...(gateway ? [`address add ${gateway}/32 dev ${device}`] : []),
        `link set ${device} up`,
        `route replace unreachable ${cidr}`,
        ...addresses.map((address) => `route replace ${address}/32 dev ${device}`),
      ],
      this.#inside,
    );
    const [program, ...args] = this.#inside;
    await succeed(program, [
      ...args,
      "sh",
      "-c",
      "cd /proc/sys/net/ipv4 && echo 1 >conf/$0/proxy_arp && echo 0 >neigh/$0/proxy_delay",
      device,
    ]);
    await ip(
      [
        "link set lo up",
        "link set ens3 up",
        ...addresses.map((address) => `address add ${address}/${cidr.split("/")[1]} dev ens3`),
        ...(gateway ? [`route add default via ${gateway}`] : []),
      ],
      inNetworkOf(pid),
    );
  }

  unplug = (port) => tryIp(`link delete ${deviceOf(port)}`, this.#inside);

  async remove() {
    await this.#connect(undefined);
    this.#holder.kill("SIGKILL");
  }
}
