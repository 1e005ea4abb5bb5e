// Collects an item's answer, one field after the other.
import { post, signed } from "./api.js";
import { Button, Dialog } from "./parts.js";
import { Picker } from "./picker.js";
import { html, useRef, useState } from "./preact.js";
import { reporting, say } from "./state.js";
import { allNamed, named } from "./words.js";

// Nobody can have read an input so soon, so that click or key was meant for the one before.
const TOO_SOON_MS = 400;

/** `answer` gets the request's `labels` and `new` once every field that is asked has its value. */
export function Answering({ questions, fields, answer, shortcuts }) {
  const shownAt = useRef(performance.now());
  const [labels, setLabels] = useState({});
  const [place, setPlace] = useState(Math.max(questions.findIndex((each) => each.is_asked), 0));
  const question = questions[place];
  const fieldOf = (name) => fields.find((each) => each.name === name);

  function choose(label) {
    if (performance.now() - shownAt.current < TOO_SOON_MS) return;
    const given = { ...labels, [question.name]: label };
    const next = questions.findIndex((each) => each.is_asked && !Object.hasOwn(given, each.name));
    const fresh = Object.entries(given).flatMap(([name, own]) => [own ?? []].flat().filter((each) => !fieldOf(name).classes.includes(each)));
    setLabels(given);
    if (next < 0) answer({ labels: given, new: fresh });
    else setPlace(next);
  }

  function value({ name, is_decided: isDecided, label }) {
    if (Object.hasOwn(labels, name)) return named(labels[name]);
    return isDecided ? named(label) : "?";
  }

  const tab = (each, n) => html`
    <${Button} action=${() => setPlace(n)} aria-pressed=${n === place}><span class="quiet">${each.name}:</span> ${value(each)}<//>`;
  return html`
    ${questions.length > 1 && html`<div class="row fields" role="group" aria-label="Fields">${questions.map(tab)}</div>`}
    <${Picker} key=${place} question=${question} field=${fieldOf(question.name)} given=${labels[question.name]} choose=${choose}
      shortcuts=${shortcuts} move=${(step) => setPlace((place + step + questions.length) % questions.length)} />`;
}

/** One question in a dialog, for the screens that are no queue. `seen` has the states of the items that it is for. */
export function Asking({ title, questions, fields, seen, onClose, onChange, children }) {
  const answer = reporting(async (body) => {
    if (!Object.keys(seen).length) throw new Error("Tick at least one item.");
    try {
      await post("page/answer", signed({ seen, ...body }));
    } catch (error) {
      if (error.status !== 409) throw error;
      onClose();
      await onChange();
      throw new Error(`Your answer was not saved. ${error.message}`);
    }
    onClose();
    await onChange();
    say(`${Object.keys(seen).length} saved as ${allNamed(body.labels)}.`);
  });
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <div class="desk">
        <div class="input" tabindex="0" autofocus>${children}</div>
        <div class="choices"><${Answering} questions=${questions} fields=${fields} answer=${answer} /></div>
      </div>
    <//>`;
}
