// The list of one field's classes. Enter always takes the line that is marked, wherever the focus is.
import { useKeys } from "./keys.js";
import { DONE, markFor, optionsFor, remember } from "./options.js";
import { breakable, clicked, Quiet } from "./parts.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "./preact.js";
import { named } from "./words.js";

// A letter is a shortcut only if no other follows so soon. Otherwise it begins a name.
const LONE_MS = 350;
let pickers = 0;

/** `choose` gets a class, null for none of them, or a list of tags, and whether that took several keys. `shortcuts` are actions by their letter. */
export function Picker({ question, field, ticks, setTicks, choose, shortcuts = {}, move }) {
  const [id, box, lone] = [useMemo(() => `picker-${++pickers}`, []), useRef(), useRef()];
  const [typed, setTyped] = useState("");
  const [moved, setMoved] = useState();
  const ticked = field.is_tags ? ticks ?? (question.suggested ?? question.label ?? []).filter((tag) => field.classes.includes(tag)) : [];
  // The lines keep their places while tags are ticked. Only a new one is added.
  const listed = useMemo(() => ticked, [typed]);
  const options = optionsFor(question, field, typed, listed);
  const mark = moved === undefined ? markFor(question, field, typed, options, ticks !== undefined) : moved;
  const marked = options.findIndex(({ label }) => label === mark);
  useLayoutEffect(() => document.getElementById(`${id}-${marked}`)?.scrollIntoView({ block: "nearest" }), [marked]);
  useLayoutEffect(() => () => clearTimeout(lone.current), []);

  const type = (text) => (setTyped(text), setMoved());
  const clear = () => (type(""), box.current.blur());

  function take({ label }) {
    if (label === DONE.label) return choose(ticked, ticks !== undefined);
    if (label !== null && !field.is_tags) remember(field, label);
    if (!field.is_tags) return choose(label, typed !== "" || moved !== undefined);
    setTicks(ticked.includes(label) && !typed ? ticked.filter((tag) => tag !== label) : [...new Set([...ticked, label])]);
    clear();
  }

  useKeys(box, (event) => {
    const { key } = event;
    const isTyping = event.target === box.current || typed !== "";
    const [step, sideways] = [{ ArrowDown: 1, ArrowUp: -1 }[key], !typed && { ArrowRight: 1, ArrowLeft: -1 }[key]];
    const option = key === "Enter" ? options[marked] : !isTyping && options.find((each) => each.key === key);
    clearTimeout(lone.current);
    if (step) setMoved(options[Math.min(Math.max(marked + step, 0), options.length - 1)].label);
    else if (sideways) move(sideways);
    else if (option) event.repeat || take(option);
    else if (key === "Escape" && isTyping) clear();
    else if (!isTyping && key === "/") box.current.focus();
    else if (isTyping ? key.length === 1 || key === "Backspace" : /^\p{L}$/u.test(key) && !event.repeat) {
      const shortcut = !isTyping && shortcuts[key.toLowerCase()];
      if (shortcut) lone.current = setTimeout(() => (clear(), shortcut()), LONE_MS);
      return box.current.focus();
    } else if (key !== "Enter") return;
    event.preventDefault();
  });

  function text({ label }) {
    if (label === DONE.label) return ticked.length ? `Done: ${named(ticked)}` : "Done: no tags";
    return label === null ? "None of these" : breakable(label);
  }

  const line = (option, n) => html`
    <li id=${`${id}-${n}`} role="option" class=${!typed.trim() && !n ? "pinned" : ""} aria-selected=${n === marked}
      aria-checked=${field.is_tags && option !== DONE ? ticked.includes(option.label) : null} onClick=${clicked(() => take(option))}>
      ${option.key && html`<kbd>${option.key}</kbd>`}
      <span>${text(option)}</span><span class="quiet">${option.note}</span>
    </li>`;
  const prompt = `Find a ${field.is_tags ? "tag" : "class"}, or name a new one`;
  return html`
    <input ref=${box} type="text" role="combobox" autocomplete="off" aria-controls=${id} aria-expanded="true"
      aria-activedescendant=${marked < 0 ? null : `${id}-${marked}`} aria-label=${prompt} placeholder=${prompt}
      value=${typed} onInput=${({ target }) => type(target.value)} />
    ${typed.trim() && marked < 0 && html`<${Quiet}>Which one? Choose with the arrow keys.<//>`}
    <ul id=${id} role="listbox" aria-label=${field.is_tags ? "Tags" : "Classes"} tabindex="0">${options.map(line)}</ul>`;
}
