// The header, and the screen that the address names.
import { get, key, needsKey, person } from "./api.js";
import { Classes } from "./classes.js";
import { Items } from "./items.js";
import { Overview } from "./overview.js";
import { Message, submitted } from "./parts.js";
import { html, render, useLayoutEffect, useState } from "./preact.js";
import { Review } from "./review.js";
import { Settings } from "./settings.js";
import { say, useEvent, useLoaded } from "./state.js";
import { TryIt } from "./try.js";

const SCREENS = {
  review: ["Review", Review],
  items: ["Items", Items],
  overview: ["Overview", Overview],
  classes: ["Classes", Classes],
  settings: ["Settings", Settings],
  try: ["Try it", TryIt],
};

function keepKey(given) {
  sessionStorage.setItem("key", given);
  key.set(given);
  needsKey.set(false);
  say("");
}

/** A key in the address is taken out of it, so that it is not copied along with a link. */
function address() {
  if (location.hash.startsWith("#key=")) {
    keepKey(decodeURIComponent(location.hash.slice("#key=".length)));
    history.replaceState(null, "", location.pathname);
  }
  const [asked, query] = location.hash.slice(1).split("?");
  return { asked, query: Object.fromEntries(new URLSearchParams(query)), visit: Symbol() };
}

async function whoIsThere() {
  const me = await get("page/me");
  const hasNoClasses = me.screens.includes("classes") && !(await get("v1/detector")).classes.length;
  return { ...me, first: hasNoClasses ? "classes" : me.screens[0] };
}

function Person({ me }) {
  const name = person.use();
  const keep = ({ target }) => (localStorage.setItem("person", target.value), person.set(target.value));
  if (me.name) return html`<span id="person" class="quiet">${me.name}, ${me.role}</span>`;
  return me.screens.includes("items") && html`
    <input id="person" type="text" aria-label="Your name" placeholder="Your name" maxlength="200" value=${name}
      onInput=${keep} onKeyDown=${(event) => event.key === "Enter" && event.target.blur()} />`;
}

function Page() {
  const [{ asked, query, visit }, setAddress] = useState(address);
  const [isLocked, given] = [needsKey.use(), key.use()];
  const [me, signIn] = useLoaded(whoIsThere, [given]);
  const name = me?.screens.includes(asked) ? asked : me?.first;
  const [title, Screen] = SCREENS[name] ?? [];
  useEvent(window, "hashchange", () => (say(""), setAddress(address())));
  useLayoutEffect(() => void (document.title = title ? `${title} · noneof` : "noneof"), [title]);
  const link = (each) => html`<a href=${`#${each}`} aria-current=${each === name ? "page" : null}>${SCREENS[each][0]}</a>`;
  return html`
    <header>
      <h1>noneof</h1>
      <nav aria-label="Screens">${me?.screens.length > 1 && me.screens.map(link)}</nav>
      ${isLocked && html`
        <form onSubmit=${submitted(({ target }) => (keepKey(target.elements.key.value.trim()), signIn()))}>
          <label>API key <input id="key" type="password" autocomplete="off" /></label>
        </form>`}
      <${Message} id="message" />
      ${me && html`<${Person} me=${me} />`}
    </header>
    <main key=${visit}>${Screen && !isLocked && html`<${Screen} me=${me} query=${query} />`}</main>`;
}

render(html`<${Page} />`, document.body);
