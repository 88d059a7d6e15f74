import * as z from "zod";
import type { CloudInspector, CloudNotes } from "../../cluster/inspector";
import { type Diagnostic, error, within } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { holdsUnknown, salvage } from "../../spec/parse";
import { checkVmNames, collect, later } from "../findings";
import { HetznerApi } from "./api";
import { checkFit, type Wanted } from "./fit";
import { matchServer } from "./match";
import { server } from "./models";
import { checkReuse } from "./reuse";
import { checkSameProject, projectMemory } from "./same-project";
import { loginIn } from "./secret";
import { cloudArgs, type CloudSettings, machinesArgs, OWNER_LABEL, PROVIDER_ID_PREFIX } from "./spec";
import { checkControllerToken, checkWrite } from "./tokens";

const origin = { origin: z.string(), property: z.string() };

const checkSubject = z.object({
  args: z.unknown(),
  own: z.object({ token: z.string(), ...origin }),
  controller: z.object({ secret: z.unknown(), csi: z.unknown(), ...origin }).optional(),
  owner: z.string(),
  sharedName: z.string(),
  orders: z.array(
    z.object({
      resource: z.string().optional(),
      property: z.string(),
      names: z.array(z.string()),
      args: z.unknown(),
      balancedByDefault: z.boolean().optional(),
    }),
  ),
});
type Subject = z.infer<typeof checkSubject>;

const findSubject = z.object({ secret: z.unknown(), networkId: z.number().optional(), ...origin });

/** The rules that need no API. */
function readOrders({ orders }: Subject, cloud: CloudSettings): { wanted: Wanted[]; found: Diagnostic[] } {
  const found: Diagnostic[] = [];
  const seen = new Set<string>();
  const wanted = orders.flatMap(({ resource, property, names, args, balancedByDefault }) => {
    const where = { ...(resource === undefined ? {} : { resource }), property };
    const { value, unknown, unusable, problems } = salvage(machinesArgs, args);
    const own = [...problems, ...(unknown.length > 0 ? [later(listed(unknown))] : [])];
    own.push(...checkVmNames(names, seen));
    if (balancedByDefault && cloud.allowApi !== undefined) {
      const observed =
        "`allowApi` cannot hold: Hetzner's firewalls do not apply to the load balancer that these servers would get.";
      own.push(
        error(
          "spec/invalid",
          observed,
          'Set `loadBalancer` to "private" or "none", or to "public" to open the API to everybody.',
          { property: "loadBalancer" },
        ),
      );
    }
    found.push(...own.map((one) => within(where, one)));
    return ["type", "image", "locations", "placement"].some((field) => unusable.includes(field))
      ? []
      : [{ where, names, settings: value }];
  });
  return { wanted, found };
}

async function check(given: unknown, mayDial: boolean, notes?: CloudNotes, seconds?: number): Promise<Diagnostic[]> {
  const subject = checkSubject.parse(given);
  const { own, controller, owner, orders } = subject;
  const { value: cloud, unknown, unusable, problems } = salvage(cloudArgs, subject.args);
  const { wanted, found: ordered } = readOrders(subject, cloud);
  const found = [...problems, ...ordered, ...(unknown.length > 0 ? [later(listed(unknown))] : [])];
  if (!mayDial || cloud.endpoint === undefined) return found;

  const api = holdsUnknown(own.token) ? undefined : new HetznerApi({ ...own, endpoint: cloud.endpoint }, seconds);
  if (api === undefined) found.push(within({ property: "token" }, later("the token")));
  const loggedIn =
    api !== undefined &&
    (await collect(found, async () => {
      const servers = await api.list("servers", server);
      const names = orders.flatMap((order) => order.names);
      const makesVms = names.length > 0;
      const { history } = notes ?? {};
      const last = projectMemory.safeParse(history?.memory).data;
      const withToken = (token: string): HetznerApi => new HetznerApi({ ...api.login, token }, seconds);
      if (history?.isNew === false)
        found.push(...(await checkSameProject(api, servers, { owner, makesVms, last, withToken })));
      history?.remember({
        token: own.token,
        endpoint: api.login.endpoint,
        owner,
        serverIds: servers.map(({ id }) => id),
      });
      history?.noteVms(servers.flatMap(({ name, labels }) => (labels[OWNER_LABEL] === owner ? [name] : [])));
      return [
        ...(makesVms ? await checkWrite(api, "error", "make and delete VMs") : []),
        ...(await checkFit(api, cloud, wanted, servers, owner)),
        ...(await checkReuse(api, cloud, unusable, makesVms ? { ...subject, names } : undefined, servers)),
      ];
    }));

  const separate = controller?.property !== own.property;
  if (controller === undefined || (!separate && !loggedIn) || found.some(({ code }) => code === "cloud/unreachable"))
    return found;
  if (holdsUnknown(controller.secret))
    return [...found, within({ property: controller.property }, later("the controller's token"))];
  const needs = [
    ...(controller.csi === true ? ["volumes"] : []),
    ...(cloud.serviceLoadBalancers ? ["load balancers"] : []),
  ];
  const judged = !separate && found.some(({ code }) => code === "cloud/forbidden");
  if (!judged)
    await collect(found, () =>
      checkControllerToken(
        new HetznerApi(loginIn(controller.secret, controller), seconds),
        loggedIn && separate ? api : undefined,
        needs,
      ),
    );
  return found;
}

/** Runs in Pulumi's provider process, and does not load Hetzner's SDK. */
export const inspector: CloudInspector = {
  check,
  async find(given, nodes, seconds) {
    const subject = findSubject.parse(given);
    const servers = await new HetznerApi(loginIn(subject.secret, subject), seconds).list("servers", server);
    return nodes.map((node) => matchServer(node, servers, subject.networkId, subject.origin));
  },
  async seesAny([secret], providerIds) {
    const api = new HetznerApi(loginIn(secret, { origin: "the state", property: "token" }));
    return (await api.list("servers", server)).some(({ id }) => providerIds.includes(`${PROVIDER_ID_PREFIX}${id}`));
  },
};
