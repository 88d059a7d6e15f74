// RKE2 is k3s's code built under another name, with its components as static pods. What it adds is in rke2/.
export const version = process.argv[2] ?? "";
export const isRke2 = version.includes("+rke2");
export const program = isRke2 ? "rke2" : "k3s";

export const defaultDataDir = `/var/lib/rancher/${program}`;
export const variable = (name) => `${program.toUpperCase()}_${name}`;
export const route = (name) => `/v1-${program}/${name}`;

export const supervisorPort = (config) => (isRke2 ? 9345 : config["https-listen-port"]);
export const apiServerPort = (config) => config["https-listen-port"] + (isRke2 ? 0 : 1);
