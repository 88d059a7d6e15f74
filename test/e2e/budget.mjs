/** Runs a pod on the node, under a disruption budget of the same name that allows no eviction. */
export async function holdNode(kubectl, node, name) {
  const overrides = JSON.stringify({ spec: { nodeName: node } });
  await kubectl("run", name, "--image=pause", `--labels=app=${name}`, `--overrides=${overrides}`);
  await kubectl("wait", "--for=condition=Ready", `pod/${name}`);
  await kubectl("create", "pdb", name, `--selector=app=${name}`, "--min-available=1");
}
