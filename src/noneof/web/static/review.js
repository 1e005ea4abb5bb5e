// The queue. A few inputs are held ready, so the next one shows at once while the answer is being saved.
import { get, person, post } from "./api.js";
import { named } from "./asking.js";
import { button, count, fill, h, quiet, reporting, row, say } from "./dom.js";
import { isShortcut, picker } from "./picker.js";
import { grid, viewer } from "./viewer.js";

const READY = 4;
const REFRESH_MS = 10000;
// Nobody can have read an input so soon, so that click or key was meant for the one before.
const TOO_SOON_MS = 150;
const tab = String(Math.random());
let requests = 0;
const skipped = new Set();
const unsaved = new Set();
const history = [];
// Requests take turns, so that an undo cannot overtake its answer.
let turn = Promise.resolve();
const inTurn = (action) => (turn = turn.then(reporting(action)));
window.addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

function headline(card) {
  if ("labelled" in card) return `Labelled ${card.labelled}${card.seems === null ? "" : `, seems to be ${card.seems}`}`;
  return card.unknown ? "It seems to be of none of the classes" : "Where does this belong?";
}

export async function review(screen, signal) {
  const input = h("section", { class: "input", tabindex: 0, "aria-label": "The input" });
  const actions = row();
  const choices = picker(answer);
  let [cards, classes, waiting, withOthers, group, shownAt, failed] = [[], [], 0, 0, null, 0, null];
  screen.className = "desk";
  fill(screen, input, h("aside", { class: "choices" }, choices.parts, actions));

  const held = () => [...unsaved, ...cards.flatMap((card) => [card.id, ...(card.group ?? [])])];
  const claim = (wanted, ids) => post("page/next", { tab, turn: ++requests, by: person(), count: wanted, held: ids, skipped: [...skipped] }, { keepalive: !wanted && !ids.length });
  const ready = (card) => Object.assign(card, { view: viewer(card, startAgain) });

  async function refill() {
    if (signal.aborted) return;
    const found = await claim(cards.length > READY / 2 ? 0 : READY - cards.length, held());
    // The last input may have been answered while these were on their way.
    const wasEmpty = !cards.length;
    ({ classes, waiting, with_others: withOthers } = found);
    cards.push(...found.cards.filter(({ id }) => !held().includes(id)).map(ready));
    if (wasEmpty || !cards.length) show();
    else showChoices();
  }

  function startAgain() {
    cards = [];
    show();
    return inTurn(refill);
  }

  function showNothing() {
    const again = () => (skipped.clear(), startAgain());
    const isFetching = waiting > skipped.size + withOthers + unsaved.size;
    if (isFetching) return fill(input, quiet("…"));
    fill(input,
      h("h2", {}, skipped.size ? `${count(skipped.size)} skipped, and nothing else waits for you` : "Nothing waits for you"),
      withOthers > 0 && quiet(`Other people have ${count(withOthers)} before them.`),
      skipped.size > 0 && button("Show the skipped ones", again, { class: "main" }),
    );
  }

  function show() {
    const [card] = cards;
    [group, shownAt] = [null, performance.now()];
    if (!card) showNothing();
    else {
      const near = (card.neighbours ?? []).map((each) => h("li", {}, `${each.label ?? ""}: ${each.text ?? each.id ?? ""}`));
      fill(input, h("h2", {}, headline(card)), quiet(card.name), card.view,
        near.length > 0 && [h("h3", { class: "quiet" }, "Nearest training examples"), h("ul", { class: "quiet" }, near)],
      );
    }
    input.scrollTo(0, 0);
    showChoices();
  }

  function toggleGroup() {
    if (group || !(cards[0]?.group?.length > 1)) return group && show();
    const title = h("h2");
    const retitle = () => fill(title, `Where do these ${group.chosen().length} belong?`);
    group = grid(cards[0].group, retitle);
    fill(input, retitle(), group.element).scrollTo(0, 0);
    showChoices();
  }

  function showChoices() {
    const [card] = cards;
    const action = (key, text, act, more) => button([h("kbd", {}, key), text], act, more);
    choices.offer(card, classes);
    fill(actions,
      card?.group?.length > 1 && action("G", `All ${card.group.length} alike`, toggleGroup, { "aria-pressed": `${!!group}` }),
      action("S", "Skip", skip, { disabled: !card }),
      action("U", "Undo", undo, { disabled: !history.length }),
      quiet(`${count(waiting)} waiting`),
    );
  }

  /** Takes the present input off the desk, or the chosen members of its group. */
  function settle(path, body, said) {
    if (!cards.length || performance.now() - shownAt < TOO_SOON_MS) return [];
    const ids = group ? group.chosen() : [cards[0].id];
    if (!ids.length) return [];
    const [card] = cards;
    const stays = (id) => !ids.includes(id);
    cards = cards.filter(({ id }) => stays(id)).map((each) => ({ ...each, group: each.group?.filter(stays) }));
    ids.forEach((id) => unsaved.add(id));
    show();
    inTurn(async () => {
      try {
        await post(path, { ids, ...body });
        history.push(ids);
        // The word of a failure stays until that input is settled.
        if (ids.includes(failed)) failed = null;
        if (failed === null) say(`${ids.length} ${said}.`);
      } catch (error) {
        // It comes back right after the input that is being read now.
        ids.forEach((id) => skipped.delete(id));
        failed = ids[0];
        if (!stays(card.id)) cards.splice(1, 0, card);
        if (cards[0] === card) show();
        throw new Error(`The answer for ${card.name} was not saved, and it will be asked again. ${error.message}`);
      } finally {
        ids.forEach((id) => unsaved.delete(id));
      }
      await refill();
    });
    return ids;
  }

  function answer(label) {
    settle("page/answer", { label, by: person() }, `saved as ${named(label)}`);
  }

  function skip() {
    settle("page/skip", {}, "skipped").forEach((id) => skipped.add(id));
  }

  function undo() {
    inTurn(async () => {
      const ids = history.at(-1);
      if (!ids) return say("There is nothing to undo.");
      if (!ids.every((id) => skipped.delete(id))) await post("page/undo", { ids, by: person() });
      history.pop();
      cards = [ready(await get("page/card", { id: ids[0] })), ...cards.filter(({ id }) => !ids.includes(id))];
      show();
      say(`${ids.length} taken back. Answer again.`);
      await refill();
    });
  }

  document.addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]") || !isShortcut(event) || choices.press(event) || event.repeat) return;
    ({ s: skip, u: undo, g: toggleGroup })[event.key.toLowerCase()]?.();
  }, { signal });
  const release = () => claim(0, []).catch(() => {});
  const timer = setInterval(() => failed === null && inTurn(refill), REFRESH_MS);
  window.addEventListener("pagehide", release, { signal });
  signal.addEventListener("abort", () => (clearInterval(timer), release()));
  await inTurn(refill);
}
