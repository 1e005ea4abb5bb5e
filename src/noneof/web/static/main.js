// Shows the screen that the address names. A screen fills its element, and stops when `signal` says so.
import { get } from "./api.js";
import { classes } from "./classes.js";
import { fill, h, reporting, say } from "./dom.js";
import { items } from "./items.js";
import { overview } from "./overview.js";
import { review } from "./review.js";
import { tryIt } from "./try.js";

const SCREENS = {
  review: ["Review", review],
  items: ["Items", items],
  overview: ["Overview", overview],
  classes: ["Classes", classes],
  try: ["Try it", tryIt],
};
const offered = document.body.dataset.screens.split(" ");
const isWorkspace = offered.includes("classes");
const [key, person] = ["key", "person"].map((id) => document.getElementById(id));
let leaving = new AbortController();

async function firstScreen() {
  const hasNoClasses = isWorkspace && !(await get("v1/detector")).classes.length;
  return hasNoClasses ? "classes" : offered[0];
}

const show = reporting(async () => {
  if (location.hash.startsWith("#key=")) {
    key.value = decodeURIComponent(location.hash.slice("#key=".length));
    sessionStorage.setItem("key", key.value);
    history.replaceState(null, "", location.pathname);
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [asked, query] = location.hash.slice(1).split("?");
  const name = offered.includes(asked) ? asked : await firstScreen();
  if (signal.aborted) return;
  const link = (each) => h("a", { href: `#${each}`, "aria-current": each === name && "page" }, SCREENS[each][0]);
  fill(document.querySelector("nav"), offered.length > 1 && offered.map(link));
  const [title, screen] = SCREENS[name];
  const element = h("div", { class: "screen" });
  fill(document.querySelector("main"), element).scrollTo(0, 0);
  document.title = `${title} · noneof`;
  document.querySelectorAll("dialog").forEach((open) => open.close());
  say("");
  await screen(element, signal, new URLSearchParams(query));
});

key.value = sessionStorage.getItem("key") ?? "";
key.form.onsubmit = (event) => {
  event.preventDefault();
  key.blur();
};
key.onchange = () => {
  sessionStorage.setItem("key", key.value);
  show();
};
Object.assign(person, { hidden: !isWorkspace, value: localStorage.person ?? "" });
person.oninput = () => (localStorage.person = person.value);
person.addEventListener("keydown", (event) => event.key === "Enter" && person.blur());
window.onhashchange = show;
show();
