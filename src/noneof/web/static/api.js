// Every address is relative, so the page works under any path behind a proxy.
const keyBox = document.getElementById("key");

export const person = () => document.getElementById("person").value.trim();

async function send(path, options = {}) {
  // A header holds bytes, so the key goes as those of its UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(keyBox.value));
  const headers = { ...options.headers, "X-API-Key": key };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("noneof does not answer. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    keyBox.form.hidden = false;
    throw new Error(keyBox.value ? "The API key was refused. Check it." : "Enter the API key. A workspace keeps it in its file named key.");
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The request failed (${response.status}).`);
}

function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `${path}?${new URLSearchParams(given)}`;
}

export const get = async (path, query) => (await send(address(path, query))).json();
export const bytes = async (path, query) => (await send(address(path, query))).blob();
export const upload = async (path, query, body) => (await send(address(path, query), { method: "POST", body })).json();

export async function post(path, body, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body), ...options })).json();
}
