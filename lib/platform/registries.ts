import { toYaml } from "../distributions/config";
import type { DistributionName } from "../spec/pool";
import type { Registries } from "../spec/supply";
import { digestOf } from "../spec/token";
import { orNothing } from "../spec/values";
import type { Part } from "./part";
import { ownFile } from "./servers";

export function registriesPart(name: DistributionName, registries: Registries): Part {
  const each = Object.entries(registries).map(([host, registry]) => {
    const { mirrors, rewrites, username, password, caCert, clientCert, clientKey, insecureSkipVerify } = registry;
    const stem = `registry-${digestOf(host).slice(0, 12)}`;
    const [ca] = ownFile(name, `${stem}-ca.crt`, caCert);
    const [cert] = ownFile(name, `${stem}-client.crt`, clientCert);
    const [key] = ownFile(name, `${stem}-client.key`, clientKey);
    const tls = { ca_file: ca?.path, cert_file: cert?.path, key_file: key?.path };
    return {
      host,
      files: [ca, cert, key].filter((file) => file !== undefined),
      // An entry with no endpoint is how the embedded registry is told to share that registry's images.
      mirror: mirrors && { endpoint: mirrors, rewrite: rewrites },
      config: orNothing({
        auth: orNothing({ username, password }),
        tls: orNothing({ ...tls, insecure_skip_verify: insecureSkipVerify }),
      }),
    };
  });
  const content = toYaml({
    mirrors: Object.fromEntries(each.map(({ host, mirror }) => [host, mirror])),
    configs: Object.fromEntries(each.map(({ host, config }) => [host, config])),
  });
  const path = `/etc/rancher/${name}/registries.yaml`;
  return {
    option: "registries",
    keys: { "private-registry": path },
    files: [{ path, mode: "600", content }, ...each.flatMap(({ files }) => files)],
  };
}
