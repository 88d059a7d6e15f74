/** A reporter for `node --test` that prints a line of JSON for each test: its name, its outcome, and why it failed. */
export default async function* tallyReporter(events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const skipped = data.skip !== undefined || data.todo !== undefined;
    if (!skipped && data.details.type === "suite") continue;
    const outcome = skipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
    yield `${JSON.stringify({ outcome, name: data.name, cause: data.details.error?.message })}\n`;
  }
}
