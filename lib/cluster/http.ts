import { messageOf } from "../diagnostics/diagnostic";

export async function* bodyOf(response: Response, limit: number): AsyncGenerator<Uint8Array> {
  const body: AsyncIterable<Uint8Array> | Uint8Array[] = response.body ?? [];
  let size = 0;
  for await (const chunk of body) {
    if ((size += chunk.length) > limit) throw new Error(`the answer is larger than ${limit / 2 ** 20} MiB`);
    yield chunk;
  }
}

export async function textOf(response: Response, limit: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of bodyOf(response, limit)) chunks.push(chunk);
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** `fetch` says only "fetch failed", and keeps the reason one or two levels down. */
export function causeOf(thrown: unknown): string {
  const cause: unknown =
    thrown instanceof AggregateError ? thrown.errors[0] : thrown instanceof Error ? thrown.cause : undefined;
  return cause === undefined ? messageOf(thrown) : causeOf(cause);
}
