// How a root is put into words, the same in the list and among the changes.

const QUIET = ["Healthy", "Succeeded", "Deleted"];
const HEALTHS = ["healthy", "progressing", "degraded", "suspended", "succeeded", "failed", "unknown", "deleted"];

// The system's status, where that adds to the health. One that is itself a health would only contradict it.
export const ownWord = ({ status }) => (HEALTHS.includes(status.toLowerCase()) ? "" : status);

export const stateOf = (state) => (ownWord(state) ? `${state.health} (${state.status})` : state.health);

export const messageOf = (record) => record.message.replace(/^[ |]+|[ |]+$/g, "");

export function placeOf(resource, withCluster) {
  return [resource.kind, resource.namespace, withCluster && resource.cluster].filter(Boolean).join(" · ");
}

// The most telling cause, else the system's own reason.
export function whyOf(record) {
  const [cause, ...others] = record.causes;
  if (cause) {
    const culprit = `${cause.kind} ${cause.name}${others.length ? ` +${others.length}` : ""}`;
    return { reason: cause.reason, culprit, message: cause.message };
  }
  return QUIET.includes(record.health) ? {} : { reason: record.reason, message: messageOf(record) };
}
