// All that came in, with the reasons for where it went.
import { get } from "./api.js";
import { ask } from "./asking.js";
import { button, fill, h, percent, quiet, reporting, row, table, when } from "./dom.js";
import { viewer } from "./viewer.js";

const AT_ONCE = 50;
const OUTCOMES = { filed: "Filed", audit: "Spot check", review: "Asked", unreadable: "Unreadable" };

function reason({ outcome, verdict }, { version, max_error: cap }) {
  if (outcome === "unreadable") return `It could not be read: ${verdict.error}.`;
  if (verdict.closest === null) return "There was no class to suggest yet.";
  const guess = `Version ${version} took it for ${verdict.closest}, with a risk of ${percent(verdict.risk)}.`;
  if (verdict.status === "unknown") return `${guess} It was so unlike the known items that a person was asked.`;
  if (outcome === "review") return `${guess} The answers so far did not show that to be safe enough, so a person was asked.`;
  return `${guess} That fitted the cap of ${percent(cap)}, so it was filed${outcome === "audit" ? ", and drawn for a spot check" : ""}.`;
}

function place({ label, pending, answered }) {
  if (label !== null) return String(label);
  if (pending) return "waits";
  return answered ? "none of these" : "";
}

export async function items(screen, signal, query) {
  const classes = (await get("page/classes")).map((each) => each.class);
  const options = (all, names) => [h("option", { value: "" }, all), names.map(([value, text]) => h("option", { value }, text))];
  const search = h("input", { type: "search", "aria-label": "Search", placeholder: "Search" });
  const label = h("select", { "aria-label": "Class" }, options("Any class", classes.map((name) => [name, String(name)])));
  const outcome = h("select", { "aria-label": "Outcome" }, options("Any outcome", Object.entries(OUTCOMES)));
  const results = h("div");
  let [shown, asked] = [[], 0];

  async function open(item) {
    const { id } = item;
    const [card, story] = await Promise.all([get("page/card", { id }), get("page/story", { id })]);
    const answers = story.answers.map((each) => h("li", {}, `${when(each.time)}: ${each.by ?? "someone"} answered ${each.label}.`));
    const content = [h("article", {}, h("p", {}, reason(item, story)), answers.length > 0 && h("ul", {}, answers)), viewer(card, () => (box.close(), find()))];
    const box = ask({ title: card.name, content, card: { top: card.top, labelled: item.label }, classes, ids: () => [id], then: find });
  }

  async function find(before) {
    const question = ++asked;
    const { items: found } = await get("v1/items", { count: AT_ONCE, before, search: search.value.trim(), label: label.value, outcome: outcome.value });
    if (question !== asked) return;
    shown = before ? [...shown, ...found] : found;
    const cells = (item) => {
      const name = item.path?.split(/[\\/]/).pop() ?? item.text?.slice(0, 120) ?? item.id;
      return [button(name, () => open(item), { class: "link" }), place(item), OUTCOMES[item.outcome], when(item.time)];
    };
    fill(results,
      shown.length ? table({ Item: "", Class: "", Outcome: "word", Came: "wide word" }, shown.map(cells)) : quiet("No item matches."),
      found.length === AT_ONCE && row(button("Show more", () => find(shown.at(-1).id))),
    );
  }

  label.value = query.get("class") ?? "";
  search.oninput = label.onchange = outcome.onchange = reporting(() => find());
  fill(screen, h("h2", {}, "Items"), row(search, label, outcome), results);
  await find();
}
