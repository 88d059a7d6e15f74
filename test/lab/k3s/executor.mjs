// How a server's components run: inside k3s, or as RKE2's static pods.
import { startChild, stopChildren } from "./children.mjs";
import { write } from "./files.mjs";
import { info } from "./log.mjs";
import { isRke2 } from "./program.mjs";
import { removeStaticPods, runStaticPod } from "./rke2/static-pods.mjs";

export const stopComponent = ({ config }, name) => (isRke2 ? removeStaticPods(config, [name]) : stopChildren(name));

/** `tombstone` is the file that etcd leaves when it ends because it is no longer a member. */
export async function startComponent(server, name, args, { tombstone } = {}) {
  if (isRke2) return runStaticPod(server, name, args, { tombstone });
  startChild(name, args, (lastLines) => {
    if (!tombstone || !lastLines.includes("permanently removed from the cluster")) return false;
    write(tombstone, "");
    info("This node has been removed from the cluster - please restart k3s to rejoin the cluster");
    return true;
  });
}
