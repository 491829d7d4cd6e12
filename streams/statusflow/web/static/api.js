// The server's API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "statusflow-token";
const PATIENCE_MS = 120_000;

export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);
export const dropToken = () => sessionStorage.removeItem(TOKEN);

export async function get(path, parameters = [], cancel = null) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(cancel ? [cancel] : [])]);
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(parameters)}`, { headers, signal });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.error ?? `the server answered ${response.status}`);
}
