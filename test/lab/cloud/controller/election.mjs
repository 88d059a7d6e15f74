import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { persist, repeat } from "../../k3s/http.mjs";
import { causeOf, error, fatal, info } from "./log.mjs";

const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
const name = "cloud-controller-manager";
const holderIdentity = `${hostname()}_${randomUUID()}`;

async function claim(api) {
  const lease = await api.find(`${leases}/${name}`);
  const spec = { holderIdentity, leaseDurationSeconds: 15, renewTime: new Date().toISOString().replace("Z", "000Z") };
  if (!lease) return api.create(leases, { metadata: { name }, spec });
  if (lease.spec.holderIdentity !== holderIdentity && Date.parse(lease.spec.renewTime) + 15_000 > Date.now()) {
    throw new Error("held by another");
  }
  return api.replace(`${leases}/${name}`, { ...lease, spec });
}

/** Returns once this process leads, and ends it when it no longer does. */
export async function lead(api) {
  info("leaderelection", `attempting to acquire leader lease kube-system/${name}...`);
  await persist(
    () => claim(api),
    2000,
    (failure) =>
      failure.status &&
      error("leaderelection", `error retrieving resource lock kube-system/${name}: ${causeOf(failure)}`),
  );
  info("leaderelection", `successfully acquired lease kube-system/${name}`);
  const deadline = setTimeout(() => fatal("controllermanager", "leaderelection lost"), 10_000);
  repeat(2000, () => claim(api).then(() => deadline.refresh()));
}
