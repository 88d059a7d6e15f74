import { isDeepStrictEqual } from "node:util";
import type * as pulumi from "@pulumi/pulumi";
import { counted } from "../diagnostics/format";
import type { Provider } from "./lifecycle";
import type { Props } from "./operation";
import { contentOf } from "./packing";

/** A gate does all of its work in `check`. The rest only keeps what that returned. */
export const gateLifecycle: Provider = {
  diff: (_id, olds, news) => Promise.resolve({ changes: !isDeepStrictEqual(contentOf(olds), contentOf(news)) }),
  create: (news) => Promise.resolve({ id: "gate", outs: news }),
  update: (_id, _olds, news) => Promise.resolve({ outs: news }),
  read: (id, props) => Promise.resolve({ id, props }),
  delete: () => Promise.resolve(),
};

export const refused = (errors: number, consequence: string): pulumi.dynamic.CheckResult<Props> => ({
  failures: [{ property: "", reason: `The checks found ${counted(errors, "error")}. ${consequence}` }],
});

/** Exists only in a preview that found errors, and fails it once every gate has had its say. */
export const refusal: Provider = {
  ...gateLifecycle,
  check: (_olds, news) => Promise.resolve(refused(Number(news.errors), "Nothing was changed.")),
};
