// The server's API. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "statusflow-token";
const SILENCE_MS = 40_000; // the server sends a keep-alive every 15 s

export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

async function request(path, parameters, signal) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(parameters)}`, { headers, signal });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.error ?? `the server answered ${response.status}`);
}

export async function get(path, parameters = []) {
  return (await request(path, parameters, AbortSignal.timeout(SILENCE_MS))).json();
}

// Yields {name: "open"}, then the server's events. EventSource would do, but it cannot send a token.
export async function* events(parameters, signal) {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), SILENCE_MS);
  try {
    const response = await request("changes", parameters, AbortSignal.any([signal, silence.signal]));
    yield { name: "open" };
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MS);
      const blocks = (rest + read.value).split("\n\n");
      rest = blocks.pop();
      for (const block of blocks) {
        const lines = block.split("\n");
        const field = (name) => lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
        if (field("data")) yield { name: field("event") ?? "change", data: JSON.parse(field("data")) };
      }
    }
  } finally {
    clearTimeout(timer);
    silence.abort();
  }
}
