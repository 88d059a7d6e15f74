import { createImage, noCloudSeed } from "../../cloud/site/image.mjs";

/** As Nova derives it from the server's name. */
const hostnameOf = ({ name }) =>
  name
    .slice(0, 63)
    .replace(/[ _.]/g, "-")
    .replace(/[^\w-]/g, "")
    .toLowerCase()
    .replace(/^-+|-+$/g, "");

function seedOf(server) {
  const {
    id,
    name,
    metadata,
    config_drive,
    hidden: { key, userData },
  } = server;
  const hostname = `${hostnameOf(server)}.novalocal`;
  if (!config_drive) return noCloudSeed({ id, name: hostname, keys: key ? [key.public_key] : [], userData });
  const described = {
    ...{ uuid: id, name, hostname, meta: metadata, availability_zone: server["OS-EXT-AZ:availability_zone"] },
    public_keys: key && { [key.name]: key.public_key },
  };
  const folder = "config_drive/openstack/latest";
  return {
    source: "ConfigDrive",
    files: { [`${folder}/meta_data.json`]: JSON.stringify(described), [`${folder}/user_data`]: userData },
  };
}

/** The lab host behind one of Nova's servers. Debian's own settings give it the user `debian` and shut root out. */
export class Machine {
  #fleet;
  #server;
  #host;
  #builds = 0;

  constructor(fleet, server, port, segment) {
    this.#fleet = fleet;
    this.#server = server;
    this.#host = fleet.enrol(fleet.reserve(), hostnameOf(server), {
      isCloudServer: true,
      createDisk: (upper, name) => createImage(upper, name, seedOf(server)),
      plugIn: (_, pid) => segment.plugIn(pid, port),
      unplug: () => segment.unplug(port),
    });
    Object.assign(this.#host.description, {
      user: "debian",
      address: undefined,
      address6: undefined,
      privateAddress: port.fixed_ips[0].ip_address,
    });
    this.description = this.#host.description;
    this.port = port;
  }

  #status = "ACTIVE";

  async follow() {
    const {
      status,
      hidden: { builds },
    } = this.#server;
    if (builds !== this.#builds) await this.#host.rebuild();
    if (status !== this.#status) await (status === "ACTIVE" ? this.#host.start() : this.#host.stop());
    [this.#builds, this.#status] = [builds, status];
  }

  remove = () => this.#fleet.remove([this.description.id]);
}
