// Everything from the user or the server reaches the page through textContent.
const $ = (id) => document.getElementById(id);
const percent = (share) => `${+(100 * share).toFixed(1)}%`;
const REFRESH_MS = 15000;
const skipped = new Set();
// Null while an answer is on its way, so that a second click answers nothing.
let current = null;
let previous = null;
let keys = {};

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function say(text, fault = false) {
  Object.assign($("message"), { textContent: text, className: fault ? "fault" : "" });
}

async function call(path, body) {
  const headers = { "X-API-Key": $("key").value, "Content-Type": "application/json" };
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`v1/${path}`, { headers, ...sending }).catch(() => {
    throw new Error("The workspace does not answer, so nothing was saved. Check that it is running.");
  });
  if (response.status === 401) $("key-box").hidden = false;
  if (!response.ok) throw new Error(response.status === 401 ? "Enter the API key." : (await response.json()).detail);
  return response;
}

const read = async (path) => (await call(path)).json();
const pathOf = (item) => `items/${encodeURIComponent(item.id)}`;
const reporting = (action) => () => action().catch((error) => say(error.message, true));

async function showStatus() {
  const status = await read("status");
  const { estimate, low, high } = status.misfiled;
  const misfiled = status.audits ? ` About ${percent(estimate)} is misfiled (${percent(low)} to ${percent(high)}).` : "";
  $("figures").textContent =
    `${status.items} came, ${status.filed} were filed, and ${status.pending} wait.${misfiled} The cap is ${percent(status.max_error)}.`;
  $("warnings").replaceChildren(...status.warnings.map((warning) => element("li", warning)));
  $("classes").replaceChildren(...status.classes.map((each) => element("option", each.class)));
}

async function next() {
  const { items } = await read(`items?pending=true&count=${Math.min(skipped.size + 1, 1000)}`);
  const fresh = items.find((item) => !skipped.has(item.id));
  if (!fresh) skipped.clear();
  show(fresh ?? items[0]);
}

function button(key, text, action) {
  const made = Object.assign(element("button", `${key}  ${text}`, "plain"), { type: "button" });
  keys[key.toLowerCase()] = reporting(action);
  made.onclick = (event) => event.detail < 2 && reporting(action)();
  return made;
}

function show(item) {
  [current, keys, $("review").hidden] = [item, {}, !item];
  if (!item) return say("Nothing waits for a person.");
  $("about").textContent = item.path?.split(/[\\/]/).pop() ?? item.id;
  $("text").textContent = item.text;
  $("name").value = "";
  $("pages").replaceChildren();
  const choice = ({ label }, n) => button(`${n + 1}`, label, () => answer(label));
  $("choices").replaceChildren(...item.verdict.top.map(choice));
  $("actions").replaceChildren(
    button("0", "None of these", () => answer(null)),
    button("S", "Skip", async () => skipped.add(item.id) && next()),
    ...(previous ? [button("B", "Back to the last one", async () => show(await read(pathOf(previous))))] : []),
  );
  scrollTo(0, 0);
  if (item.path && item.text === null) reporting(() => showPages(item))();
}

async function showPages(item) {
  for (let page = 1; page <= (item.verdict.pages_read ?? 1); page++) {
    const picture = await (await call(`${pathOf(item)}/pages/${page}`)).blob();
    if (current !== item) return;
    const src = URL.createObjectURL(picture);
    $("pages").append(Object.assign(element("img"), { src, alt: `Page ${page}`, onload: () => URL.revokeObjectURL(src) }));
  }
}

async function answer(label) {
  const item = current;
  if (!item) return;
  current = null;
  try {
    await call(`${pathOf(item)}/answer`, { label });
  } catch (error) {
    current = item;
    throw error;
  }
  previous = item;
  say(`Saved: ${label ?? "none of these"}.`);
  await next();
}

const refresh = reporting(async () => {
  await showStatus();
  if ($("review").hidden) await next();
});

$("other").onsubmit = (event) => {
  event.preventDefault();
  const name = $("name").value.trim();
  $("name").blur();
  if (name) reporting(() => answer(name))();
};
$("key").onchange = refresh;
document.onkeydown = (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (isPlain && current && event.target.tagName !== "INPUT") keys[event.key.toLowerCase()]?.();
};
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
