// Schedules as robfig/cron reads them. Upstream drops the error for one that it cannot read, and takes no snapshots.
const descriptors = {
  "@yearly": "0 0 1 1 *",
  "@annually": "0 0 1 1 *",
  "@monthly": "0 0 1 * *",
  "@weekly": "0 0 * * 0",
  "@daily": "0 0 * * *",
  "@midnight": "0 0 * * *",
  "@hourly": "0 * * * *",
};
const units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const fields = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12, "jan feb mar apr may jun jul aug sep oct nov dec".split(" ")],
  [0, 6, "sun mon tue wed thu fri sat".split(" ")],
];

/** A test for one item of a field's list, or undefined if it is invalid. */
function readRange(text, [min, max, names = []]) {
  const [, from, to, step] = text.toLowerCase().match(/^(\*|\?|\w+)(?:-(\w+))?(?:\/(\d+))?$/) ?? [];
  const number = (word) => (names.includes(word) ? names.indexOf(word) + min : Number(word));
  const [low, high] = ["*", "?"].includes(from) ? [min, max] : [number(from), number(to ?? (step ? max : from))];
  if (!(min <= low && low <= high && high <= max) || Number(step) === 0) return undefined;
  return (value) => low <= value && value <= high && (value - low) % (step ?? 1) === 0;
}

/** Whether a time's minute is due, or undefined if the schedule is invalid. */
export function readCron(text) {
  const words = (descriptors[text] ?? text).trim().split(/\s+/);
  if (words.length !== fields.length) return undefined;
  const tests = words.map((word, index) => word.split(",").map((item) => readRange(item, fields[index])));
  if (tests.flat().includes(undefined)) return undefined;
  const eitherDay = [words[2], words[4]].every((word) => !["*", "?"].includes(word));
  return (time) => {
    const values = [time.getMinutes(), time.getHours(), time.getDate(), time.getMonth() + 1, time.getDay()];
    const [minute, hour, day, month, weekday] = values.map((value, index) => tests[index].some((test) => test(value)));
    return minute && hour && month && (eitherDay ? day || weekday : day && weekday);
  };
}

export function schedule(text, work) {
  if (/^@every (\d+(\.\d+)?(ms|s|m|h))+$/.test(text)) {
    const parts = [...text.matchAll(/([\d.]+)(ms|s|m|h)/g)];
    const interval = parts.reduce((sum, [, count, unit]) => sum + count * units[unit], 0);
    // A longer interval would overflow the timer.
    if (interval < 2 ** 31) setInterval(work, Math.max(interval, 1000));
    return;
  }
  const isDue = readCron(text);
  const eachMinute = () =>
    setTimeout(
      () => {
        eachMinute();
        if (isDue(new Date())) work();
      },
      60_100 - (Date.now() % 60_000),
    );
  if (isDue) eachMinute();
}
