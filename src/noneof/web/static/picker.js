// The list of classes. Enter always takes the line that is marked, wherever the focus is.
import { breakable, clicked, fill, h, percent } from "./dom.js";

const RECENT = 4;
const NONE = { label: null, key: "0" };
const plain = (name) => String(name).toLowerCase().replaceAll("_", " ").trim();
let recent = [];
let pickers = 0;

/** `choose` gets a class, or null for none of them. */
export function picker(choose) {
  const id = `picker-${++pickers}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Classes", tabindex: 0 });
  const box = h("input", {
    type: "text", role: "combobox", autocomplete: "off", "aria-controls": id, "aria-expanded": "true",
    "aria-label": "Find a class, or name a new one", placeholder: "Find a class, or name a new one (C)", oninput: draw,
  });
  let [card, classes, options, marked] = [null, [], [], -1];

  function offered() {
    const top = (card?.top ?? []).map(({ label, probability }, n) => ({ label, key: `${n + 1}`, note: probability == null ? "" : percent(probability) }));
    const usual = [
      ...(card?.unknown ? [NONE, ...top] : [...top, NONE]),
      ...recent.filter((label) => classes.includes(label)).map((label) => ({ label, note: "recent" })),
      ...classes.map((label) => ({ label })),
    ].filter((option, n, all) => all.findIndex((other) => other.label === option.label) === n);
    const typed = plain(box.value);
    if (!typed) return usual;
    const found = usual.filter(({ label }) => label !== null && typed.split(" ").every((word) => plain(label).includes(word)));
    const same = found.filter(({ label }) => plain(label) === typed);
    const others = found.filter((option) => !same.includes(option));
    const fresh = same.length ? [] : [{ label: box.value.trim(), note: "a new class" }];
    return [...same, ...others, ...fresh].map(({ label, note }) => ({ label, note }));
  }

  function take({ label }) {
    if (label !== null) recent = [label, ...recent.filter((other) => other !== label)].slice(0, RECENT);
    box.value = "";
    box.blur();
    choose(label);
  }

  function mark(position) {
    marked = position;
    [...list.children].forEach((line, n) => line.setAttribute("aria-selected", n === marked));
    if (marked < 0) return box.removeAttribute("aria-activedescendant");
    box.setAttribute("aria-activedescendant", `${id}-${marked}`);
    list.children[marked].scrollIntoView({ block: "nearest" });
  }

  function draw() {
    options = offered();
    fill(list, options.map((option, n) =>
      h("li", { id: `${id}-${n}`, role: "option", onclick: clicked(() => take(option)) },
        option.key ? h("kbd", {}, option.key) : null,
        h("span", {}, option.label === null ? "None of these" : breakable(option.label)),
        h("span", { class: "quiet" }, option.note),
      ),
    )).scrollTop = 0;
    mark(box.value.trim() || card?.is_marked ? 0 : -1);
  }

  /** Whether the key was the list's. While a name is being typed, every letter is. */
  function press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isTyping = event.target === box || box.value !== "";
    const option = event.key === "Enter" ? options[marked] : !isTyping && options.find(({ key }) => key === event.key);
    if (step) mark(Math.min(Math.max(marked + step, 0), options.length - 1));
    else if (option) event.repeat || take(option);
    else if (event.key === "Escape" && isTyping) {
      box.value = "";
      box.blur();
      draw();
    } else if (!isTyping && ["c", "n", "/"].includes(event.key.toLowerCase())) box.focus();
    else {
      if (isTyping && (event.key.length === 1 || event.key === "Backspace")) box.focus();
      return isTyping;
    }
    event.preventDefault();
    return true;
  }

  function offer(next, names) {
    const isSame = next === card && JSON.stringify(names) === JSON.stringify(classes);
    [card, classes] = [next, names];
    if (!isSame) draw();
  }

  return { parts: [box, list], offer, press };
}

/** Keys that are meant for the browser, another field or a button that was reached by Tab are left alone. */
export function isShortcut(event) {
  const { target, key } = event;
  const isField = target.matches("input:not([role=combobox], [type=checkbox]), select, textarea");
  const pressesIt = key === "Enter" && target.matches("a, button") && target.matches(":focus-visible:not([data-clicked])");
  return !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isField || pressesIt);
}

document.addEventListener("pointerdown", ({ target }) => target.closest("a, button")?.setAttribute("data-clicked", ""));
document.addEventListener("focusout", ({ target }) => target.removeAttribute("data-clicked"));
