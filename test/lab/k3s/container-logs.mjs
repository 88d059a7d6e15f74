// The one route of the kubelet's API that the stand-in has.

function linesOf(container, query) {
  const { name } = container.spec;
  const pod = container.pod.metadata.name;
  const { waiting } = container.state;
  if (query.get("previous") === "true") {
    // Between two runs, the last one is the previous one too.
    const lines = container.logs[waiting ? 0 : 1];
    if (!lines) throw new Error(`previous terminated container "${name}" in pod "${pod}" not found`);
    return lines;
  }
  if (container.logs.length > 0) return container.logs[0];
  throw new Error(`container "${name}" in pod "${pod}" is waiting to start: ${waiting.reason}`);
}

export function serveLogs(findContainer, request, response) {
  const { pathname, searchParams: query } = new URL(request.url, "https://kubelet");
  const [, route, ...names] = pathname.split("/");
  const container = route === "containerLogs" && findContainer(...names);
  try {
    if (!container) throw new Error("the stand-in kubelet runs no process for this container");
    const since = query.has("sinceSeconds")
      ? Date.now() - query.get("sinceSeconds") * 1000
      : Date.parse(query.get("sinceTime")) || 0;
    const lines = linesOf(container, query).filter(({ time }) => time >= since);
    const shown = lines.slice(Math.max(0, lines.length - (query.get("tailLines") ?? Infinity)));
    const stamp = (time) => (query.get("timestamps") === "true" ? `${time.toISOString()} ` : "");
    const text = shown.map(({ time, text }) => `${stamp(time)}${text}\n`).join("");
    response.writeHead(200, { "content-type": "text/plain" }).end(text.slice(0, query.get("limitBytes") ?? Infinity));
  } catch (error) {
    response.writeHead(400, { "content-type": "text/plain" }).end(error.message);
  }
}
