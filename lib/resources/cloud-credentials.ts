import * as z from "zod";
import { deferred, isError, within } from "../diagnostics/diagnostic";
import { diagnostic } from "../spec/diagnostic";
import { holdsUnknown, isRecord } from "../spec/parse";
import { preflight, secondsForCloud, timeouts } from "../spec/pool";
import { gateLifecycle, refused } from "./gate";
import { loadInspector } from "./inspectors";
import type { Provider } from "./lifecycle";
import { operate, readState } from "./operation";
import { plain } from "./state";

const request = z.object({
  spec: z.object({ resource: z.string(), inspector: z.string(), preview: z.boolean(), watched: z.boolean() }),
  subject: z.unknown(),
  preflight: z.unknown().optional(),
  /** A pool's gate says what is wrong with them. */
  timeouts: timeouts.catch({}),
  /** What is wrong with the pools, as far as that is known before their VMs exist. */
  findings: z.array(diagnostic.extend({ ifNew: z.literal(true).optional() })),
});

/** The gate of a cloud. Pulumi calls `check` on every run, and a token can die while the program stays the same. */
export const cloudCredentials: Provider = {
  ...gateLifecycle,
  check: (olds, news) =>
    operate([olds, news], async (run) => {
      const { spec, subject, findings, preflight: given, timeouts: limits } = readState(request, news);
      const { mode, waive = [] } = preflight.safeParse(given).data ?? {};
      const mayDial = !spec.preview || (mode !== "static" && !holdsUnknown(given));
      run.progress("checking the credentials");
      const before = isRecord(olds.spec) ? olds.spec.facts : undefined;
      let facts = before;
      const notes = { before, keep: (learnt: object) => void (facts = learnt) };
      const own = [
        ...(await loadInspector(spec.inspector).check(subject, mayDial, notes, secondsForCloud(limits.connect))),
        ...(mayDial ? [] : [deferred("a static preview does not log in to the cloud.")]),
      ];
      const found = [
        ...own
          .map((one) => within({ resource: spec.resource }, one))
          .filter(({ code }) => !waive.some((waived) => waived === code)),
        ...findings.flatMap(({ ifNew, ...one }) => (ifNew && olds.spec !== undefined ? [] : [one])),
      ];
      for (const one of found) run.report(one);
      const errors = found.filter(isError).length;
      if (errors > 0 && !(spec.preview && spec.watched)) return refused(errors, "Nothing was made in the cloud.");
      return { inputs: plain({ format: news.format, self: news.self, spec: { errors, facts }, secrets: {} }) };
    }),
};
