import assert from "node:assert/strict";
import { test } from "node:test";
import { listPaths } from "../../lib/checks/reachability";
import { distributions } from "../../lib/distributions";
import { PathProbe } from "../../lib/preflight/path-probe";
import { SharedPaths } from "../../lib/preflight/shared-paths";

const network: any = { traits: distributions.k3s.traits({}), serverConfig: {} };
const toEnd = (name, survey = {}): any => ({
  where: { host: name },
  role: name === "server" ? "server" : "agent",
  state: name === "server" ? "other" : "new",
  config: {},
  survey: { address: `10.0.0.${name.charCodeAt(0)}`, nodeName: name, machineId: name, mtu: 1500, ...survey },
});
const toSessions = (...ends): any => new Map(ends.map((end) => [end, {}]));
const options = { mayBind: () => true, hasSharedOverlay: true, timeoutScale: 1 };
const nameOf = ({ survey }) => survey.nodeName;

/** Pools "a" to "c", of which each has one worker of its own name, and has offered it. */
function createPools({ blocked = "", unproved = "", surveys = {} } = {}) {
  const shared = new SharedPaths();
  for (const name of "abc") shared.offer(name, toSessions(toEnd(name, surveys[name])));
  /** Gives the workers whose paths this pool's check has tried, and those that its results name. */
  async function check(name, { survey = surveys[name], isServerUp = true } = {}) {
    const [server, worker] = [toEnd("server"), toEnd(name, survey)];
    const online = isServerUp ? [worker, server] : [worker];
    const listPathsOf = (workers) => listPaths(network, [...workers, server], new Set([...online, ...workers]));
    const tried = [];
    const probe = async (paths, sessions) => {
      tried.push([...new Set(paths.flatMap(({ from }) => (from === server ? [] : nameOf(from))))].join(""));
      return {
        blockages: paths.filter(({ to, use }) => use === "overlay" && nameOf(to) === blocked),
        unproved: new Map([...sessions.keys()].flatMap((end) => (nameOf(end) === unproved ? [[end, "no bash"]] : []))),
      };
    };
    const trial: any = {
      paths: listPathsOf([worker]),
      sessions: toSessions(...online),
      servers: [server, toEnd("z")],
      listPathsOf,
      probe,
    };
    const results = await shared.probe(name, trial);
    return [tried.join(), [...results.blockages.map(({ to }) => to), ...results.unproved.keys()].map(nameOf).join("")];
  }
  return { shared, check };
}

test("the first pool tries the paths of all pools, and the others then try none", async () => {
  const { check } = createPools();
  assert.deepEqual(
    [await check("b"), await check("a"), await check("c")],
    [
      ["bac", ""],
      ["", ""],
      ["", ""],
    ],
  );
});

for (const fault of ["blocked", "unproved"])
  test(`a worker that is ${fault} is tried again and reported by its own pool alone`, async () => {
    const { check } = createPools({ [fault]: "b" });
    assert.deepEqual(
      [await check("a"), await check("b"), await check("c")],
      [
        ["abc", ""],
        ["b", "b"],
        ["", ""],
      ],
    );
  });

test("a fault of the first pool's own is reported only once it has shown without the other pools' load", async () => {
  const { check } = createPools({ blocked: "a" });
  assert.deepEqual(
    [await check("a"), await check("b")],
    [
      ["abc,a", "a"],
      ["", ""],
    ],
  );
});

test("nothing listens on a server that a pool lists as a worker", async () => {
  const { check } = createPools({ surveys: { b: toEnd("z").survey } });
  assert.deepEqual(await check("a"), ["ac", ""]);
});

test("no path has passed where the server could not do its part", async () => {
  const { check } = createPools({ unproved: "server" });
  assert.deepEqual(
    [await check("a"), await check("b")],
    [
      ["abc,a", "server"],
      ["b", "server"],
    ],
  );
});

test("a pass does not hold for another address, machine or packet size", async () => {
  for (const survey of [{ address: "10.0.1.1" }, { machineId: "other" }, { mtu: 1400 }]) {
    const { check } = createPools();
    await check("a");
    assert.deepEqual(await check("b", { survey }), ["b", ""]);
  }
});

test("a machine that two pools list is tried once at a time", async () => {
  const { check } = createPools({ surveys: { b: { machineId: "a" }, c: { address: toEnd("a").survey.address } } });
  assert.deepEqual(
    [await check("a"), await check("b")],
    [
      ["a", ""],
      ["b", ""],
    ],
  );
});

test("a pool that has no server's help leaves the other pools to the next", async () => {
  const { check } = createPools();
  assert.deepEqual(
    [await check("a", { isServerUp: false }), await check("b")],
    [
      ["a", ""],
      ["bc", ""],
    ],
  );
});

test("nothing listens on a worker whose pool has been checked, since its node may be starting", async () => {
  const { shared, check } = createPools();
  shared.withdraw("b");
  shared.offer("b", toSessions(toEnd("b")));
  assert.deepEqual(await check("a"), ["ac", ""]);
});

for (const failures of [0, 1])
  test(`a server's listeners are stopped by the end of a probe, after ${failures} failed tries`, async () => {
    const [server, worker] = [toEnd("server"), toEnd("a")];
    const listening = Promise.withResolvers();
    let stops = 0;
    const attempt = async ({ name, onLine }) => {
      if (name === "stop listening") {
        if (++stops <= failures) return { ok: false };
        listening.resolve({ ok: true });
        return { ok: true };
      }
      for (const line of [`listening ${server.survey.address}:6443/tcp`, "done"]) onLine(line);
      return listening.promise;
    };
    const sessions: any = new Map([
      [server, { attempt }],
      [worker, { attempt: async () => ({ ok: true }) }],
    ]);
    const paths: any = [{ from: worker, to: server, use: "join", port: 6443 }];
    await new PathProbe(paths, sessions, options).run();
    assert.equal(stops, failures + 1);
  });

for (const how of ["closes", "loses its connection"])
  test(`a path is not taken for open when its listener ${how} before anything has arrived`, async () => {
    const [server, worker] = [toEnd("server"), toEnd("a")];
    const socket = `${server.survey.address}:8472/udp`;
    const sent = Promise.withResolvers();
    const listen = async ({ onLine }) => {
      for (const line of [`listening ${socket}`, "done"]) onLine(line);
      await sent.promise;
      if (how === "closes") onLine(`closed ${socket}`);
      return { ok: how === "closes" };
    };
    const sessions: any = new Map([
      [server, { attempt: listen }],
      [worker, { attempt: async () => (sent.resolve(undefined), { ok: true }) }],
    ]);
    const paths: any = [{ from: worker, to: server, use: "overlay", port: 8472, size: 1500 }];
    const { unproved } = await new PathProbe(paths, sessions, options).run();
    assert.deepEqual([...unproved], [[server, "it stopped listening too soon"]]);
  });
