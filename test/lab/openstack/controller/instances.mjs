/** The server behind a Node, as the controller's InstancesV2 finds it. */
export class Instances {
  constructor(compute, network, config) {
    Object.assign(this, { compute, network, region: config.global.region ?? "", networking: config.networking });
  }

  /** A name that no server has is an error, where an id that none has means that the server is gone. */
  async #find({ metadata: { name }, spec: { providerID } }) {
    if (!providerID) {
      const pattern = `^${name.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")}$`;
      const { servers } = await this.compute("GET", `servers/detail?name=${encodeURIComponent(pattern)}`);
      if (servers.length > 1) throw new Error("multiple results where only one expected");
      if (servers.length === 0) throw new Error("failed to find object");
      return servers[0];
    }
    const full = providerID.includes("://") ? providerID : `openstack://${providerID}`;
    const [, region, id] = full.match(/^openstack:\/\/([^/]*)\/([^/]+)$/) ?? [];
    if (!id) throw new Error(`ProviderID "${full}" didn't match expected format "openstack://region/InstanceID"`);
    if (region && region !== this.region) {
      throw new Error(`ProviderID "${providerID}" didn't match supported region "${this.region}"`);
    }
    return this.compute("GET", `servers/${id}`).then(
      ({ server }) => server,
      (error) => (error.status === 404 ? undefined : Promise.reject(error)),
    );
  }

  async serverOf(node) {
    const server = await this.#find(node);
    return server && { status: server.status === "SHUTOFF" ? "off" : "running" };
  }

  #addressesOf(server) {
    const { "public-network-name": outer = [], "internal-network-name": inner = [] } = this.networking;
    const addresses = Object.entries(server.addresses).flatMap(([network, entries]) =>
      entries.flatMap(({ addr: address, "OS-EXT-IPS:type": type }) => {
        if (type === "floating" || outer.includes(network)) return [{ type: "ExternalIP", address }];
        return inner.length === 0 || inner.includes(network) ? [{ type: "InternalIP", address }] : [];
      }),
    );
    const { hostname } = server.metadata;
    return hostname ? [...addresses, { type: "Hostname", address: hostname }] : addresses;
  }

  async describe(node) {
    const server = await this.#find(node);
    if (!server) throw new Error("instance not found");
    const { flavor } = await this.compute("GET", `flavors/${server.flavor.id}`);
    // The ports repeat the server's fixed addresses, but a refusal to list them fails the Node.
    await this.network("GET", `ports?device_id=${server.id}`);
    const zone = server["OS-EXT-AZ:availability_zone"];
    const labels = {
      "beta.kubernetes.io/instance-type": flavor.name,
      "node.kubernetes.io/instance-type": flavor.name,
      "failure-domain.beta.kubernetes.io/region": this.region,
      "topology.kubernetes.io/region": this.region,
      "failure-domain.beta.kubernetes.io/zone": zone,
      "topology.kubernetes.io/zone": zone,
    };
    return {
      providerID: `openstack://${process.env.OS_CCM_REGIONAL === "true" ? this.region : ""}/${server.id}`,
      addresses: this.#addressesOf(server),
      labels: Object.fromEntries(Object.entries(labels).filter(([, value]) => value)),
    };
  }
}
