const { ControlPlane, WorkerPool } = require("pulumi-kubewright");
const { servers, workers, pools = 1, proxy, privateKey, ...settings } = require("./settings.json");

const machines = (hosts) => hosts.map((host) => ({ host }));
const ssh = { user: "pi", proxy, privateKey };
const controlPlane = new ControlPlane("home", {
  distribution: "k3s",
  deletionProtection: false,
  ...settings,
  ssh,
  machines: machines(servers),
});
for (let pool = 0; pool < Math.min(pools, workers.length); pool++) {
  const own = machines(workers.filter((_, index) => index % pools === pool));
  new WorkerPool(pool === 0 ? "general" : `more-${pool}`, { controlPlane, machines: own, maxUnavailable: "25%" });
}

exports.kubeconfig = controlPlane.kubeconfig;
