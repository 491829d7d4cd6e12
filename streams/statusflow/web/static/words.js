// The few words that are the page's own. What is said of a root or an event comes from the server, as its `words`.

export const HEALTHS = ["Failed", "Degraded", "Unknown", "Progressing", "Suspended", "Healthy", "Succeeded", "Deleted"];

export const hours = (value) => value.toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });

export const isUnwell = ({ health }) => health === "Degraded" || health === "Failed";

// Records of release 0.1 lack `health_since`.
export const healthSince = (record) => record.health_since ?? record.since;

export function placeOf(resource, withCluster) {
  return [resource.kind, resource.namespace, withCluster && resource.cluster].filter(Boolean).join(" · ");
}
