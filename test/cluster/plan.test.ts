import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { type Observed, plan } from "../../lib/cluster/servers/plan";

const blank = { wanted: true, recorded: false, reachable: true, datastore: false, serving: false, current: false };
const fresh = (id: string, more = {}): Observed => ({ id, name: id, address: id, ...blank, ...more });
const member = (id: string, more = {}) =>
  fresh(id, { recorded: true, datastore: true, authority: "ca", serving: true, current: true, ...more });
const dead = (id: string, more = {}) => fresh(id, { recorded: true, reachable: false, current: true, ...more });

function planned(...servers: Observed[]) {
  const decided = plan(servers);
  return "refusal" in decided
    ? decided.refusal
    : decided.steps.map((step) => `${step.kind} ${"ids" in step ? step.ids : step.id}`).join("; ");
}

test("empty machines found one cluster, and join it one at a time", () => {
  assert.equal(planned(fresh("a"), fresh("b"), fresh("c")), "found a; join b; join c");
});

test("a cluster that a killed run founded is joined, though state does not know it", () => {
  assert.equal(planned(fresh("a"), member("b", { recorded: false })), "join a");
  assert.equal(planned(fresh("a"), member("b", { recorded: false, serving: false })), "revive b; join a");
});

test("a recorded cluster is never founded again", () => {
  assert.equal(planned(fresh("a", { recorded: true })), "data-lost");
  assert.equal(planned(fresh("new"), dead("old", { wanted: false })), "data-lost");
});

test("a live server is replaced by adding first, and a dead one by removing first", () => {
  assert.equal(planned(fresh("new"), member("old", { wanted: false })), "join new; remove old");
  assert.equal(planned(member("a"), member("b"), fresh("new"), dead("c", { wanted: false })), "remove c; join new");
});

test("servers that are all down start together", () => {
  assert.equal(planned(...["a", "b", "c"].map((id) => member(id, { serving: false }))), "revive a,b,c");
});

test("with one of three dead, the others are not restarted", () => {
  assert.equal(planned(member("a", { current: false }), member("b"), dead("c")), "no-quorum");
  assert.equal(planned(member("a"), member("b"), dead("c")), "");
});

test("the only copy of the data is not given up for its name", () => {
  assert.equal(planned(fresh("new", { name: "old" }), member("old", { wanted: false })), "last-copy");
});

test("servers of two clusters are refused", () => {
  assert.equal(planned(member("a"), member("b", { authority: "other" })), "split");
});

test("whatever is seen, a plan founds no second cluster, keeps a majority at each step, and ends with the wanted servers", () => {
  const server = fc.record({
    kind: fc.constantFrom("fresh", "member", "stopped", "dead", "wiped"),
    wanted: fc.boolean(),
    current: fc.boolean(),
  });
  let carriedOut = 0;
  fc.assert(
    fc.property(fc.array(server, { minLength: 1, maxLength: 7 }), (drawn) => {
      const count = (...kinds: string[]) => drawn.filter(({ kind }) => kinds.includes(kind)).length;
      const serving = count("member") > count("member", "stopped", "dead", "wiped") / 2;
      const servers = drawn.map(({ kind, wanted, current }, index) => {
        const id = String(index);
        if (kind === "fresh") return fresh(id);
        if (kind === "wiped") return fresh(id, { recorded: true, wanted });
        return kind === "dead"
          ? dead(id, { wanted, current })
          : member(id, { wanted, current, serving: serving && kind === "member" });
      });
      fc.pre(servers.some(({ wanted }) => wanted));
      const decided = plan(servers);
      if ("refusal" in decided) return;
      carriedOut += 1;

      const members = new Set(servers.filter(({ recorded }) => recorded).map(({ id }) => id));
      const running = new Set(drawn.flatMap(({ kind }, index) => (kind === "member" ? [String(index)] : [])));
      const hasMajority = () => running.size > members.size / 2;
      for (const step of decided.steps) {
        if (step.kind === "revive") step.ids.forEach((id) => running.add(id));
        else if (step.kind === "found") assert.equal(members.size, 0);
        else assert.ok(hasMajority());
        if (step.kind === "found" || step.kind === "join") [members, running].forEach((set) => set.add(step.id));
        if (step.kind === "remove") [members, running].forEach((set) => set.delete(step.id));
        assert.ok(hasMajority());
      }
      assert.deepEqual(
        [...members].sort(),
        servers.filter(({ wanted }) => wanted).map(({ id }) => id),
      );
    }),
    { seed: 20261225, numRuns: 5000 },
  );
  assert.ok(carriedOut > 500);
});
