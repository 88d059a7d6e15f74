const line = (level) => (message) => {
  const time = new Date().toISOString().replace(/\.\d+/, "");
  process.stderr.write(`time="${time}" level=${level} msg=${JSON.stringify(message)}\n`);
};

export const info = line("info");
export const warning = line("warning");
export const error = line("error");

export function fatal(message) {
  line("fatal")(message);
  process.exit(1);
}

/** An error in the format of the Kubernetes components, which share the journal with k3s. */
export function kubeletError(message, cause) {
  const [, month, day, time] = new Date().toISOString().match(/-(..)-(..)T(.*)Z/);
  const fields = `${JSON.stringify(message)} err=${JSON.stringify(cause)}`;
  process.stderr.write(`E${month}${day} ${time}000 ${String(process.pid).padStart(7)} kubelet.go:1] ${fields}\n`);
}
