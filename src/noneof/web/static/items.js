// All that came in. The address holds the search, so that it outlasts a reload and can be sent to a colleague.
import { Asking } from "./answering.js";
import { get, queryOf } from "./api.js";
import { Button, Quiet, Row, Select, Table } from "./parts.js";
import { html, useEffect, useState } from "./preact.js";
import { say, useLoaded } from "./state.js";
import { Story } from "./story.js";
import { Viewer } from "./viewer.js";
import { named, when } from "./words.js";

const OUTCOMES = { filed: "Filed", audit: "Spot check", review: "Asked", unreadable: "Unreadable" };

function Filters({ query, names: { fields, people, rules }, onChange }) {
  const select = (name, title, any, options) => options.length > 0 && html`
    <${Select} title=${title} value=${query[name] ?? ""} options=${[["", any], ...options]}
      onChoice=${(value) => onChange({ ...query, [name]: value, ...(name === "field" && { label: "" }) })} />`;
  const pairs = (values) => [...new Set(values.map(String))].map((value) => [value, value]);
  const field = fields.find(({ name }) => name === query.field) ?? fields[0];
  return html`
    <${Row}>
      <input type="search" aria-label="Search" placeholder="Search" value=${query.search ?? ""}
        onInput=${({ target }) => onChange({ ...query, search: target.value })} />
      ${select("pending", "Waiting", "Waiting or not", [["true", "Waits"], ["false", "Does not wait"]])}
      ${fields.length > 1 && select("field", "Field", "Any field", pairs(fields.map(({ name }) => name)))}
      ${select("label", "Class", `Any ${fields.length > 1 ? field.name : "class"}`, pairs([...field.classes, ...(query.label ? [query.label] : [])]))}
      ${select("outcome", "Outcome", "Any outcome", Object.entries(OUTCOMES))}
      ${select("by", "Person", "Anyone", pairs(people))}
      ${select("rule", "Rule", "Any rule", pairs(rules))}
    <//>`;
}

function place({ labels, waits }, hasFields) {
  const waiting = waits.map((field) => (hasFields ? `${field} waits` : "waits"));
  return [...Object.values(labels).map(named), ...waiting].join(" · ");
}

export function Items({ query: first }) {
  const [[query, setQuery], [opened, setOpened]] = [useState(first), useState()];
  const [names, reloadNames] = useLoaded(() => get("page/filters"));
  const [found, findAgain, setFound] = useLoaded(async () => ({ ...(await get("page/items", query)), query }), [query]);
  useEffect(() => history.replaceState(null, "", `#items?${queryOf(query)}`), [query]);
  if (!names) return null;
  const hasFields = names.fields.length > 1;

  async function open(id) {
    const [card, story] = await Promise.all([get("page/card", { id }), get("page/story", { id })]);
    say("");
    setOpened({ card, story });
  }

  /** Only its row changes, so the list keeps its place. */
  async function follow(id) {
    const { rows: [row] } = await get("page/items", { id });
    setFound((before) => ({ ...before, rows: before.rows.map((each) => (each.id === id ? row : each)) }));
    await reloadNames();
  }

  async function showMore() {
    const more = await get("page/items", { ...query, before: found.rows.at(-1).id });
    setFound((before) => (before === found ? { ...more, query, rows: [...found.rows, ...more.rows] } : before));
  }

  const cells = (row) => [
    html`<${Button} class="link" action=${() => open(row.id)}>${row.name}<//>${row.is_gone && html`<span class="quiet"> (the file is gone)</span>`}`,
    place(row, hasFields),
    row.rule ? `${OUTCOMES[row.outcome]} by a rule` : OUTCOMES[row.outcome],
    row.by,
    when(row.time),
  ];
  const columns = { Item: "", [hasFields ? "Labels" : "Class"]: "", Outcome: "wide word", "Answered by": "", Came: "wide word" };
  const { card, story } = opened ?? {};
  return html`
    <div class="screen">
      <h2>Items</h2>
      <${Filters} query=${query} names=${names} onChange=${setQuery} />
      ${found?.rows.length > 0 && html`<${Table} columns=${columns} rows=${found.rows.map(cells)} />`}
      ${found?.rows.length === 0 && html`<${Quiet}>No item matches.<//>`}
      ${found?.has_more && found.query === query && html`<${Row}><${Button} action=${showMore}>Show more<//><//>`}
      ${opened && html`
        <${Asking} title=${card.name} questions=${card.fields} fields=${names.fields} seen=${{ [card.id]: card.state }}
          onClose=${() => setOpened()} onChange=${() => follow(card.id)}>
          <${Story} story=${story} hasFields=${hasFields} />
          <${Viewer} card=${card} onCut=${() => (setOpened(), findAgain())} />
        <//>`}
    </div>`;
}
