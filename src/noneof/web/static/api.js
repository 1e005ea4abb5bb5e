// Requests to the service. Every address is relative, so the page works under any path behind a proxy.
import { store } from "./state.js";

const SLOW_MS = 5000;
const RETRY_MS = 1000;
const AWAY = "noneof does not answer. The page goes on trying.";
const SLOW = "noneof is slow to answer. The page is waiting for it.";

export const key = store(sessionStorage.getItem("key") ?? "");
export const needsKey = store(false);
/** The name that the owner has typed. The service knows everyone else's. */
export const person = store(localStorage.getItem("person") ?? "");
/** What is wrong with the connection, for as long as it is. */
export const trouble = store("");

class AwayError extends Error {}
let returning = null;

function whenBack() {
  returning ??= (async () => {
    do await new Promise((wake) => setTimeout(wake, RETRY_MS));
    while (!(await fetch("healthz").then((response) => response.ok, () => false)));
    returning = null;
    trouble.set("");
  })();
  return returning;
}

async function send(path, { isLong, read = "json", ...options } = {}) {
  // A header holds bytes, so the key goes as those of its UTF-8.
  const headers = { ...options.headers, "X-API-Key": String.fromCharCode(...new TextEncoder().encode(key.get())) };
  const warning = isLong || setTimeout(() => trouble.set(SLOW), SLOW_MS);
  const response = await fetch(path, { ...options, headers }).catch(() => null);
  const body = await response?.[response.ok ? read : "json"]().catch(() => undefined);
  clearTimeout(warning);
  // A proxy in front of a service that is down gives an error page of its own.
  if (body === undefined && (!response || response.ok || response.status > 501)) {
    trouble.set(AWAY);
    whenBack();
    throw new AwayError("noneof does not answer. Check that it is running, and try again.");
  }
  if (trouble.get()) trouble.set("");
  if (response.ok) return body;
  if (response.status === 401) {
    needsKey.set(true);
    throw new Error(key.get() ? "The API key was refused. Check it." : "Enter your API key. The owner's is in the workspace's file named key.");
  }
  throw Object.assign(new Error(body?.detail ?? `The request failed (${response.status}).`), { status: response.status });
}

/** For a request that does no harm if it arrives twice. */
export async function patiently(request) {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof AwayError)) throw error;
      await whenBack();
    }
  }
}

export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
export const get = (path, query = {}) => patiently(() => send(`${path}?${queryOf(query)}`));
export const bytes = (path, query) => patiently(() => send(`${path}?${queryOf(query)}`, { read: "blob" }));
export const upload = (path, query, body) => send(`${path}?${queryOf(query)}`, { method: "POST", body, isLong: true });
export const post = (path, body, options = {}) =>
  send(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options });
export const signed = (body) => ({ ...body, by: person.get().trim() });
