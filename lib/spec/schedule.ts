// Upstream reads schedules with robfig/cron, and takes no snapshot at all where it cannot.

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const FIELDS: readonly (readonly [least: number, most: number, names?: readonly string[]])[] = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12, MONTHS],
  [0, 6, DAYS],
];

function isRange(text: string, [least, most, names = []]: (typeof FIELDS)[number]): boolean {
  const match = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/0*[1-9]\d*)?$/.exec(text.toLowerCase());
  if (match === null) return false;
  const numberOf = (word: string): number =>
    names.includes(word) ? least + names.indexOf(word) : /^\d+$/.test(word) ? Number(word) : NaN;
  const [, from = String(least), to = from] = match;
  return least <= numberOf(from) && numberOf(from) <= numberOf(to) && numberOf(to) <= most;
}

export function isSchedule(text: string): boolean {
  const schedule = text.replace(/^(CRON_)?TZ=[\w/+-]+ +/, "");
  if (schedule.startsWith("@"))
    return /^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every (\d+(\.\d+)?[hms])+)$/.test(schedule);
  const fields = schedule.split(/[ \t]+/);
  return (
    fields.length === FIELDS.length &&
    FIELDS.every((field, index) => fields[index]?.split(",").every((range) => isRange(range, field)))
  );
}
