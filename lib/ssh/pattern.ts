/** OpenSSH's match_pattern: `*` and `?`, case-sensitive. Not a RegExp, whose time can explode on many stars. */
export function matchesPattern(text: string, pattern: string): boolean {
  let [at, next, star, resume] = [0, 0, -1, 0];
  while (at < text.length) {
    if (pattern[next] === "*") [star, resume] = [next++, at];
    else if (pattern[next] === "?" || pattern[next] === text[at]) [at, next] = [at + 1, next + 1];
    else if (star >= 0) [at, next] = [++resume, star + 1];
    else return false;
  }
  return /^\**$/.test(pattern.slice(next));
}

/** True when a pattern matches and no negated one does. */
export function matchesList(text: string, patterns: readonly string[]): boolean {
  const negated = (pattern: string): boolean => pattern.startsWith("!");
  return (
    patterns.some((pattern) => !negated(pattern) && matchesPattern(text, pattern)) &&
    !patterns.some((pattern) => negated(pattern) && matchesPattern(text, pattern.slice(1)))
  );
}

export const matchesHostList = (host: string, list: string): boolean =>
  matchesList(host.toLowerCase(), list.toLowerCase().split(","));
