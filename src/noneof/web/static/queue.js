// This tab's share of what waits. A few inputs are held ready, so the next shows at once while an answer is being saved.
import { get, patiently, post, signed, trouble } from "./api.js";
import { reporting, say, store } from "./state.js";
import { withFirstPage } from "./viewer.js";
import { allNamed } from "./words.js";

const READY = 4;
const REFRESH_MS = 4000;
const tab = String(Math.random());
let [requests, isOpen, failed] = [0, false, null];

/**
 * The first of the `cards` is shown. `group` has the states of those like it, by id, and so do the entries of
 * `unsaved` and the `seen` of each step in `history`. The service refuses a change to an item whose state has moved on.
 */
export const queue = store({ cards: [], group: null, fields: [], skipped: [], unsaved: [], history: [], waiting: null, withOthers: 0 });
const change = (changes) => queue.set({ ...queue.get(), ...changes(queue.get()) });
const idsOf = Object.keys;
const without = (cards, ids) =>
  cards.filter(({ id }) => !ids.includes(id)).map((card) => ({ ...card, group: card.group?.filter((id) => !ids.includes(id)) }));

// Requests take turns, so that an undo cannot overtake its answer.
let turn = Promise.resolve();
const inTurn = (action) => (turn = turn.then(reporting(action)));
window.addEventListener("beforeunload", (event) => queue.get().unsaved.length && event.preventDefault());

/** A card of `review` brings its group along, in which nothing has an answer. */
const groupOf = (card) => Object.fromEntries((card.group ?? []).map((id) => [id, ""]));

function held() {
  const { cards, group, unsaved } = queue.get();
  return Object.assign({}, ...cards.map(groupOf), group, ...unsaved, ...cards.map(({ id, state }) => ({ [id]: state })));
}

const claim = (count, options) =>
  post("page/next", signed({ tab, turn: ++requests, count, held: held(), skipped: queue.get().skipped }), options);

async function refill() {
  const wanted = () => (queue.get().cards.length > READY / 2 || !isOpen ? 0 : READY - queue.get().cards.length);
  // The word of an answer that failed says more than that of the same fault here.
  const found = await patiently(() => claim(wanted())).catch((error) => (failed === null ? Promise.reject(error) : null));
  if (!found) return;
  const [[shown], lost] = [queue.get().cards, new Map(Object.entries(found.lost))];
  const fresh = isOpen ? found.cards.filter(({ id }) => !Object.hasOwn(held(), id)).map(withFirstPage) : [];
  if (lost.has(shown?.id)) say(`${shown.name} was put away. ${lost.get(shown.id)}`, true);
  change(({ cards, group }) => ({
    cards: [...without(cards, [...lost.keys()]), ...fresh],
    group: group && !lost.has(shown.id) ? Object.fromEntries(Object.entries(group).filter(([id]) => !lost.has(id))) : null,
    fields: found.fields, waiting: found.waiting, withOthers: found.with_others,
  }));
}

/** Starts dealing, and gives the function that gives the cards back. */
export function open() {
  let timer;
  const again = () => inTurn(refill).then(() => timer !== null && (timer = setTimeout(again, REFRESH_MS)));
  isOpen = true;
  again();
  return () => {
    clearTimeout(timer);
    [timer, isOpen] = [null, false];
    change(() => ({ cards: [], group: null, waiting: null }));
    claim(0, { keepalive: true }).catch(() => {});
  };
}

export function startAgain(changes = {}) {
  change(() => ({ cards: [], group: null, ...changes }));
  return inTurn(refill);
}

/** Takes the present input off the desk, or these members of its group, and saves that. */
function settle(path, body, said, chosen) {
  const { cards: [card], group } = queue.get();
  const seen = chosen ? Object.fromEntries(chosen.map((id) => [id, group[id]])) : card && { [card.id]: card.state };
  if (!seen || !idsOf(seen).length) return;
  const [ids, isSkip] = [idsOf(seen), path === "page/skip"];
  change(({ cards, unsaved }) => ({ cards: without(cards, ids), group: null, unsaved: [...unsaved, seen] }));
  inTurn(async () => {
    try {
      const states = await patiently(() => post(path, signed({ seen, ...body })));
      change(({ history, skipped }) => ({ history: [...history, { seen: states ?? seen, isSkip }], skipped: isSkip ? [...skipped, ...ids] : skipped }));
      // The word of a failure stays until that input is settled.
      if (ids.includes(failed)) failed = null;
      if (failed === null) say(`${ids.length} ${said}.`);
    } catch (error) {
      const comesBack = ![404, 409].includes(error.status) && ids.includes(card.id) && isOpen;
      // It comes right after the input that is being read now.
      if (comesBack) change(({ cards }) => ({ cards: cards.toSpliced(1, 0, { ...card, attempt: Symbol() }) }));
      if (comesBack) failed = card.id;
      say(`The answer for ${card.name} was not saved${comesBack ? ", and it will be asked again" : ""}. ${error.message}`, true);
    }
    change(({ unsaved }) => ({ unsaved: unsaved.filter((each) => each !== seen) }));
    await refill();
  });
}

export const answer = (body, chosen) => settle("page/answer", body, `saved as ${allNamed(body.labels)}`, chosen);
export const skip = (chosen) => settle("page/skip", {}, "skipped", chosen);

/** While the service is away it is refused, since it would take effect long after, amid another answer. */
export const undo = () => trouble.get() ? say("Nothing can be taken back until noneof answers again.", true) : inTurn(async () => {
  const step = queue.get().history.at(-1);
  if (!step) return say("There is nothing to undo.");
  const ids = idsOf(step.seen);
  const drop = () => change(({ history, skipped }) => ({ history: history.slice(0, -1), skipped: skipped.filter((id) => !ids.includes(id)) }));
  if (!step.isSkip) await post("page/undo", signed({ seen: step.seen })).catch((error) => {
    if (error.status === 409) drop();
    throw new Error(`It was not taken back. ${error.message}`);
  });
  drop();
  const card = withFirstPage(await get("page/card", { id: ids[0] }));
  change(({ cards }) => ({ cards: [card, ...without(cards, ids)], group: null }));
  say(`${ids.length} taken back. Answer again.`);
  await refill();
});

export const toggleGroup = () => inTurn(async () => {
  const { cards: [card], group: before } = queue.get();
  if (!card || before) return change(() => ({ group: null }));
  const group = card.group ? groupOf(card) : await post("page/group", { tab, id: card.id, held: idsOf(held()) });
  if (idsOf(group).length < 2) return say("Nothing alike is waiting.");
  if (queue.get().cards[0]?.id === card.id) change(() => ({ group: { ...group, [card.id]: card.state } }));
});
