// Collects an item's answer, one field after the other.
import { post, signed } from "./api.js";
import { Button, Dialog } from "./parts.js";
import { Picker } from "./picker.js";
import { html, useRef, useState } from "./preact.js";
import { reporting, say } from "./state.js";
import { allNamed, named } from "./words.js";

// Nobody can have read an input so soon, so that click or key was meant for the one before.
const TOO_SOON_MS = 400;
const CHOICES = 5;

/** The question, with only those classes as its first choices that go with the labels so far. */
function narrowed(question, field, labels) {
  const lists = Object.entries(field.goes_with).map(([other, byClass]) => byClass[labels[other]]).filter((own) => own?.length);
  const fits = (label) => lists.every((own) => own.includes(label));
  if (!lists.length) return question;
  const likely = [...new Set([...question.choices.map(({ label }) => label), ...lists[0]])].filter(fits).slice(0, CHOICES);
  const isBlind = question.suggested === null;
  const choices = (isBlind ? likely.toSorted((a, b) => String(a).localeCompare(b)) : likely).map((label) => ({ label }));
  return { ...question, choices, suggested: fits(question.suggested) ? question.suggested : null };
}

/** `answer` gets the request's `labels` and `new` once every field that is asked has its value. */
export function Answering({ questions, fields, answer, shortcuts }) {
  const shownAt = useRef(performance.now());
  // Ticks are kept while another field is shown. They are a field's answer once they are done.
  const [[labels, setLabels], [ticks, setTicks]] = [useState({}), useState({})];
  const [place, setPlace] = useState(Math.max(questions.findIndex((each) => each.is_asked), 0));
  const fieldOf = (name) => fields.find((each) => each.name === name);
  const decided = Object.fromEntries(questions.filter((each) => each.is_decided).map(({ name, label }) => [name, label]));
  const question = narrowed(questions[place], fieldOf(questions[place].name), { ...decided, ...labels });

  function choose(label, isDeliberate) {
    if (!isDeliberate && performance.now() - shownAt.current < TOO_SOON_MS) return;
    const done = { ...labels, [question.name]: label };
    const next = questions.findIndex((each) => each.is_asked && !Object.hasOwn(done, each.name));
    const given = { ...done, ...ticks };
    const fresh = Object.entries(given).flatMap(([name, own]) => [own ?? []].flat().filter((each) => !fieldOf(name).classes.includes(each)));
    setLabels(done);
    if (next < 0) return answer({ labels: given, new: fresh });
    shownAt.current = performance.now();
    setPlace(next);
  }

  function value({ name, is_decided: isDecided, label }) {
    const given = { ...labels, ...ticks };
    if (Object.hasOwn(given, name)) return named(given[name]);
    return isDecided ? named(label) : "?";
  }

  const tab = (each, n) => html`
    <${Button} action=${() => setPlace(n)} aria-pressed=${n === place}><span class="quiet">${each.name}:</span> ${value(each)}<//>`;
  return html`
    ${questions.length > 1 && html`<div class="row fields" role="group" aria-label="Fields">${questions.map(tab)}</div>`}
    <${Picker} key=${place} question=${question} field=${fieldOf(question.name)} choose=${choose}
      ticks=${ticks[question.name]} setTicks=${(own) => setTicks({ ...ticks, [question.name]: own })}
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
