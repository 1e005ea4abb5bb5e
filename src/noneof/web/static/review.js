// The screen on which a person answers what waits.
import { Answering } from "./answering.js";
import { trouble } from "./api.js";
import { Group } from "./group.js";
import { Button, Quiet, Row } from "./parts.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./preact.js";
import { useKeys } from "./keys.js";
import { answer, open, queue, skip, startAgain, toggleGroup, undo } from "./queue.js";
import { useEvent } from "./state.js";
import { Viewer } from "./viewer.js";
import { count } from "./words.js";

function headline(card) {
  if ("labelled" in card) return `Labelled ${card.labelled}${card.seems === null ? "" : `, seems to be ${card.seems}`}`;
  return card.unknown ? "It seems to be of none of the classes" : "Where does this belong?";
}

function Input({ card }) {
  const near = (card.neighbours ?? []).map((each) => html`<li>${each.label ?? ""}: ${each.text ?? each.id ?? ""}</li>`);
  return html`
    <h2>${headline(card)}</h2>
    <${Quiet}>${card.name}<//>
    ${card.fields.some((each) => each.is_second_look) && html`<article>This one gets a second look. Answer it afresh.</article>`}
    ${card.rule && html`<article class="unknown">It is held for a person by the rule “${card.rule}”.</article>`}
    <${Viewer} card=${card} onCut=${() => startAgain()} />
    ${near.length > 0 && html`<h3 class="quiet">Nearest training examples</h3><ul class="quiet">${near}</ul>`}`;
}

function Nothing({ waiting, skipped, withOthers, unsaved }) {
  const element = useRef();
  useKeys(element, ({ key, repeat }) => key.toLowerCase() === "u" && !repeat && undo());
  const isFetching = waiting === null || waiting > skipped.length + withOthers + unsaved.length;
  const title = skipped.length ? `${count(skipped.length)} skipped, and nothing else waits for you` : "Nothing waits for you";
  return html`
    <div ref=${element}>
      ${isFetching || unsaved.length ? html`<${Quiet}>…<//>` : html`
        <h2>${title}</h2>
        ${withOthers > 0 && html`<${Quiet}>Other people have ${count(withOthers)} before them.<//>`}
        ${skipped.length > 0 && html`<${Button} class="main" action=${() => startAgain({ skipped: [] })}>Show the skipped ones<//>`}`}
    </div>`;
}

export function Review() {
  const [state, isAway] = [queue.use(), trouble.use() !== ""];
  const { cards: [card], group, fields, history, unsaved, waiting } = state;
  const [[leftOut, setLeftOut], [returns, setReturns], pane, close] = [useState([]), useState(0), useRef(), useRef()];
  const chosen = group && Object.keys(group).filter((id) => !leftOut.includes(id));
  useEffect(() => ((close.current = open()), () => close.current()), [returns]);
  useEvent(window, "pagehide", () => close.current());
  useEvent(window, "pageshow", ({ persisted }) => persisted && setReturns(returns + 1));
  useLayoutEffect(() => (pane.current.scrollTo(0, 0), setLeftOut([])), [card?.id, !group]);

  const shortcuts = { s: () => skip(chosen), u: undo, g: toggleGroup };
  const action = (letter, text, more) => html`<${Button} action=${shortcuts[letter.toLowerCase()]} ...${more}><kbd>${letter}</kbd>${text}<//>`;
  const alike = card && (card.group ? card.group.length > 1 && `All ${card.group.length} alike` : "Alike ones");
  return html`
    <div class="desk">
      <section ref=${pane} class="input" tabindex="0" aria-label="The input">
        ${!card && html`<${Nothing} ...${state} />`}
        ${card && !group && html`<${Input} key=${card.id} card=${card} />`}
        ${group && html`
          <h2>Where do these ${chosen.length} belong?</h2>
          <${Group} ids=${Object.keys(group)} leftOut=${leftOut} onChange=${setLeftOut} />`}
      </section>
      <aside class="choices">
        ${card && html`
          <${Answering} key=${card.attempt ?? `${card.id} ${card.state}`} questions=${card.fields} fields=${fields}
            answer=${(body) => answer(body, chosen)} shortcuts=${shortcuts} />`}
        <${Row}>
          ${alike && action("G", alike, { "aria-pressed": !!group })}
          ${action("S", "Skip", { disabled: !card })}
          ${action("U", "Undo", { disabled: !history.length && !unsaved.length })}
          <${Quiet}>${count(waiting ?? 0)} waiting${unsaved.length > 0 && isAway && `, ${unsaved.length} not saved yet`}<//>
        <//>
      </aside>
    </div>`;
}
