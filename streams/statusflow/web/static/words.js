// How a root is put into words, the same in the list and among the changes.

const QUIET = ["Healthy", "Succeeded", "Deleted"];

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
