// No container runs. A pod bound to this node is reported as running, and one being deleted is let go.

function runningStatus({ spec }, hostIP) {
  const now = new Date().toISOString();
  const container =
    (state) =>
    ({ name, image }) => ({ name, image, imageID: image, ready: true, restartCount: 0, state });
  return {
    phase: "Running",
    hostIP,
    startTime: now,
    conditions: ["Initialized", "ContainersReady", "Ready"].map((type) => ({
      type,
      status: "True",
      lastTransitionTime: now,
    })),
    initContainerStatuses: spec.initContainers?.map(container({ terminated: { exitCode: 0, reason: "Completed" } })),
    containerStatuses: spec.containers.map(container({ running: { startedAt: now } })),
  };
}

const isReady = ({ status }) => status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");

export function runPods(api, identity, networkIsReady) {
  api.control(`/api/v1/pods?fieldSelector=spec.nodeName=${identity.name}`, async (pods) => {
    for (const pod of pods) {
      const { namespace, name, uid, deletionTimestamp } = pod.metadata;
      const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
      if (deletionTimestamp) {
        await api.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } });
      } else if (["Pending", "Running"].includes(pod.status.phase) && !isReady(pod)) {
        if (pod.spec.hostNetwork || networkIsReady()) {
          await api.patch(`${path}/status`, { status: runningStatus(pod, identity.internal[0]) });
        }
      }
    }
  });
}
