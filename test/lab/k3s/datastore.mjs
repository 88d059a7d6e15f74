// An etcd that the user runs. kine hands an http or https `datastore-endpoint` to the API server as it is.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { childEnvironment, commandLine, toolPath } from "./children.mjs";

/** A managed etcd on disk wins over the endpoint, which wins over `server` and `cluster-init`. */
export function externalDatastore(config, folder) {
  const endpoint = config["datastore-endpoint"];
  if (!endpoint || existsSync(`${folder}/db/etcd/member/wal`)) return undefined;
  if (!/^https?:\/\//.test(endpoint)) throw new Error("the stand-in has no kine, and takes only etcd as a datastore");
  return new ExternalEtcd(config);
}

class ExternalEtcd {
  #access;

  constructor(config) {
    const [servers, ca, cert, key] = ["endpoint", "cafile", "certfile", "keyfile"].map(
      (name) => config[`datastore-${name}`] ?? "",
    );
    this.apiServerFlags = { "etcd-servers": servers, "etcd-cafile": ca, "etcd-certfile": cert, "etcd-keyfile": key };
    const given = Object.entries({ endpoints: servers, cacert: ca, cert, key, "command-timeout": "20s" });
    this.#access = commandLine(Object.fromEntries(given.filter(([, value]) => value)));
  }

  #etcdctl(args, input) {
    const options = { input, encoding: "utf8", stdio: "pipe", env: childEnvironment };
    try {
      return execFileSync(toolPath("etcdctl"), [...this.#access, ...args], options);
    } catch ({ stderr }) {
      throw new Error(`failed to bootstrap cluster data: ${stderr.trim().split("\n").at(-1)}`);
    }
  }

  async newestIn(folder) {
    const newest = ["--prefix", "--sort-by=MODIFY", "--order=DESCEND", "--limit=1", "--print-value-only"];
    return this.#etcdctl(["get", ...newest, `${folder}/`]).trim() || undefined;
  }

  delete = async (key) => this.#etcdctl(["del", key]);
  put = async (key, value) => this.#etcdctl(["put", key], value);
  async start() {}
}
