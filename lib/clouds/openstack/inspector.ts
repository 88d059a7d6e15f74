import * as z from "zod";
import type { CloudInspector, CloudNotes } from "../../cluster/inspector";

import { type Diagnostic, DiagnosticError, error, within } from "../../diagnostics/diagnostic";
import { listed } from "../../diagnostics/format";
import { diagnostic } from "../../spec/diagnostic";
import { holdsUnknown, salvage } from "../../spec/parse";
import { checkVmNames, collect, later } from "../findings";
import { type Credential, login } from "./credentials/login";
import { checkAccount, checkController } from "./gate/account";
import { type Wanted, whereOf } from "./gate/fit";
import { matchServer } from "./gate/match";
import { server } from "./gate/models";
import { checkNetworkArgs } from "./gate/network";
import { checkProject } from "./gate/project";
import { checkEnvironment } from "./gate/same-project";
import { Session } from "./gate/session";
import { loginIn } from "./secret";
import { cloudArgs, facts, machinesArgs, order, type Order } from "./spec";

const origin = { origin: z.string(), property: z.string().optional() };
const ownSide = z.object({ credential: z.object({ login, ...origin }).optional(), found: z.array(diagnostic) });

/** The controller's credentials arrive only as the Secret that it will get. */
const controllerSide = z.object({
  credential: z.object({ secret: z.unknown(), reachedBy: z.string().optional(), ...origin }).optional(),
  found: z.array(diagnostic),
});
const credentialIn = ({
  secret,
  origin: from,
  property,
}: {
  secret: unknown;
  origin: string;
  property?: string;
}): Credential => ({
  login: loginIn(secret),
  origin: from,
  property,
});

const checkSubject = z.object({
  args: z.unknown(),
  own: z.unknown(),
  controller: z.object({ side: z.unknown(), csi: z.unknown() }).optional(),
  owner: z.string(),
  usesProvider: z.boolean(),
  usesNetwork: z.boolean(),
  orders: z.array(order),
});

/** The rules that need no API. */
function readOrders(orders: readonly Order[], found: Diagnostic[]): Wanted[] {
  const seen = new Set<string>();
  return orders.map((one) => {
    const { value, unknown, problems } = salvage(machinesArgs, one.args);
    const fix = "Pass the `machines` of a pool of this cloud that has floating IPs, with no `await` between the pools.";
    const own = [
      ...problems,
      ...(unknown.length > 0 ? [later(listed(unknown))] : []),
      ...checkVmNames(
        one.vms.map(({ name }) => name),
        seen,
      ),
      ...(one.bastionFault ? [error("spec/invalid", one.bastionFault, fix, { property: "bastion" })] : []),
    ];
    found.push(...own.map((problem) => within(whereOf(one), problem)));
    return { ...one, settings: value };
  });
}

async function check(given: unknown, mayDial: boolean, notes?: CloudNotes, seconds?: number): Promise<Diagnostic[]> {
  const subject = checkSubject.parse(given);
  const { value: cloud, unknown, unusable, problems } = salvage(cloudArgs, subject.args);
  const found = [...problems, ...(unusable.length > 0 ? [] : checkNetworkArgs(cloud))];
  if (unknown.length > 0) found.push(later(listed(unknown)));
  const pools = readOrders(subject.orders, found);
  if (holdsUnknown(subject.own)) return [...found, later("the credentials")];
  const own = ownSide.parse(subject.own);
  const isLater = holdsUnknown(subject.controller?.side);
  const controller = subject.controller && !isLater ? controllerSide.parse(subject.controller.side) : undefined;
  found.push(...own.found, ...(controller?.found ?? []), ...(isLater ? [later("the controller's credentials")] : []));
  // A misspelt argument may be a part of the credentials, and a login without it would count against the account.
  const misspelt = problems.some(({ where }) => !(String(where.property?.split(/[.[]/)[0]) in cloudArgs.shape));
  const { credential } = own;
  if (!mayDial || misspelt || credential === undefined) return found;

  const learnt = facts.safeParse(notes?.before).data ?? {};
  const open: { own?: Session } = {};
  await collect(found, async () => {
    const session = (open.own = await Session.open({ ...credential, seconds }));
    await collect(found, () => checkAccount(session));
    return checkProject(session, { ...subject, cloud, unusable, pools, history: notes?.history }, learnt);
  });
  notes?.keep(learnt);

  // After one refusal no other login is tried: it may be of the same account.
  const its = controller?.credential;
  const { own: session } = open;
  if (its && session)
    await collect(found, async () => {
      const read = await Session.open({ ...credentialIn(its), seconds }, its.reachedBy);
      const separate = its.property !== undefined;
      const needs = { csi: subject.controller?.csi === true, loadBalancers: cloud.serviceLoadBalancers === true };
      if (separate) found.push(...(await checkAccount(read)));
      return checkController(separate ? read : session, session, needs);
    });
  return found;
}

/** Runs in Pulumi's provider process, and does not load OpenStack's SDK. */
export const inspector: CloudInspector = {
  async check(given, mayDial, notes, seconds) {
    // One cause, such as a service that is down, can end several lines of checks.
    const found = await check(given, mayDial, notes, seconds);
    return [...new Map(found.map((one) => [JSON.stringify(one), one])).values()];
  },
  checkEnvironment: (kept) => checkEnvironment(facts.safeParse(kept).data ?? {}, process.env),
  async find(given, nodes, seconds) {
    const { credential, found } = controllerSide.parse(given);
    if (credential === undefined) throw new DiagnosticError(...found);
    const session = await Session.open({ ...credentialIn(credential), seconds }, credential.reachedBy);
    const servers = await session.list("Nova", "servers/detail", "servers", server);
    return nodes.map((node) =>
      matchServer(node, servers, { project: session.token.project.name, region: session.region }),
    );
  },
};
