/** A reporter for `node --test` that prints one word for each test: passed, failed or skipped. */
export default async function* tallyReporter(events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    if (data.skip !== undefined || data.todo !== undefined) yield "skipped\n";
    else if (data.details.type !== "suite") yield type === "test:pass" ? "passed\n" : "failed\n";
  }
}
