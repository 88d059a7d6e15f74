// The proxy variables that the real components get. The stand-in's own requests ignore them.
export const proxyVariables = Object.fromEntries(Object.entries(process.env).filter(([name]) => /proxy/i.test(name)));

/** A server adds the cluster's own names and ranges, after setNoProxyEnv in pkg/server upstream. */
export function exemptCluster(environment, critical) {
  const own = [".svc", `.${critical["cluster-domain"]}`, critical["cluster-cidr"], critical["service-cidr"]];
  environment.NO_PROXY = [environment.NO_PROXY, environment.no_proxy, ...own].filter(Boolean).join(",");
  delete environment.no_proxy;
}
