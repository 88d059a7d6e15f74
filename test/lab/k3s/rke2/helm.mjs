import { persist } from "../http.mjs";

const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const name = "helmchartconfigs.helm.cattle.io";
const text = { type: "string" };
const spec = { type: "object", properties: { valuesContent: text, failurePolicy: text } };

/** Upstream registers its kinds once the API is up, and does not wait for that to report ready. Nothing acts on this one. */
export const registerHelmChartConfig = (api) =>
  persist(
    async () =>
      (await api.find(`${definitions}/${name}`)) ??
      api.create(definitions, {
        metadata: { name },
        spec: {
          group: "helm.cattle.io",
          scope: "Namespaced",
          names: { kind: "HelmChartConfig", plural: "helmchartconfigs" },
          versions: [
            {
              ...{ name: "v1", served: true, storage: true },
              schema: { openAPIV3Schema: { type: "object", properties: { spec } } },
            },
          ],
        },
      }),
    1000,
  );
