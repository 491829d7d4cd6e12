// The server's API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "statusflow-token";
const PATIENCE_MS = 120_000;

export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
    this.isLasting = status === 400 || status === 410; // so asking again is of no use
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);
export const dropToken = () => sessionStorage.removeItem(TOKEN);

export const get = async (path, parameters = [], cancel = null) => (await ask(path, parameters, cancel)).json();

export const nullIfUnknown = (error) => (error.status === 404 ? null : Promise.reject(error));

// A plain link could not carry the token. A failure is announced, for the page to show.
export async function download(path, parameters) {
  try {
    const response = await ask(path, parameters);
    const [, name] = /filename="(.*)"/.exec(response.headers.get("Content-Disposition"));
    const link = Object.assign(document.createElement("a"), { download: name });
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), PATIENCE_MS);
  } catch (error) {
    dispatchEvent(new CustomEvent("downloadfailed", { detail: error.message }));
  }
}

async function ask(path, parameters, cancel = null) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(cancel ? [cancel] : [])]);
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(parameters)}`, { headers, signal });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.error ?? `the server answered ${response.status}`);
}
