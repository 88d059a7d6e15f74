const line = (level) => (source, message) => {
  const [, month, day, time] = new Date().toISOString().match(/-(..)-(..)T(.*)Z/);
  process.stderr.write(`${level}${month}${day} ${time}000       1 ${source}.go:1] ${message}\n`);
};

export const info = line("I");
export const warning = line("W");
export const error = line("E");

export function fatal(source, message) {
  line("F")(source, message);
  process.exit(255);
}

/** How the command line ends, before any controller has started. */
export function refuse(message) {
  process.stderr.write(`Error: ${message}\n`);
  process.exit(1);
}

/** The API server's own words, where it gave any. */
export const causeOf = (failure) => failure.reason ?? failure.message;

export const within = (context) => (failure) => Promise.reject(new Error(`${context}: ${failure.message}`));
