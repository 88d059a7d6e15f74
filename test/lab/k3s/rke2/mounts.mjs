// What a static pod sees of its host, after pkg/executor/staticpod and pkg/podtemplate upstream.
import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { read } from "../files.mjs";

const certificateFolders = `/etc/ssl/certs /etc/pki/tls/certs /etc/ca-certificates /usr/local/share/ca-certificates
  /usr/share/ca-certificates`.split(/\s+/);

const isFile = (path) => path.startsWith("/") && existsSync(path) && statSync(path).isFile();
const valueOf = (arg) => arg.slice(arg.indexOf("=") + 1);

/** The files that a configuration file points to. */
const namedIn = (file) =>
  [...read(file).matchAll(/(?:path|file|authority|certificate|key)"?:\s*["']?(\/[^\s"',}]+)/gi)].map(
    ([, path]) => path,
  );

/**
 * A file is mounted if it is the whole value of a flag. One that is part of a list, or that another file names, needs an
 * extra mount. Returns the first that has none.
 */
export function unmountedFile({ config, folder }, name, args) {
  const whole = args.map(valueOf).filter(isFile);
  const auditLog = args.findLast((arg) => arg.startsWith("--audit-log-path=/"));
  const extra = config[`${name}-extra-mount`].map((mount) => mount.split(":")).filter(([from, to]) => from === to);
  const kubeconfigs = args.filter((arg) => arg.startsWith("--kubeconfig=")).map(valueOf);
  const mounted = [
    ...whole,
    ...kubeconfigs.filter(isFile).flatMap(namedIn),
    ...extra.map(([from]) => from.replace(/\/$/, "")),
    ...certificateFolders,
    ...(auditLog ? [dirname(valueOf(auditLog))] : []),
    folder,
  ];
  const settings = whole.filter((file) => !file.startsWith(`${folder}/`) && !auditLog?.endsWith(file));
  const needed = [...args.flatMap((arg) => valueOf(arg).split(",")), ...settings.flatMap(namedIn)].filter(isFile);
  return needed.find((file) => !mounted.some((mount) => file === mount || file.startsWith(`${mount}/`)));
}
