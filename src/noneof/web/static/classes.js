// The classes, the edits to them, and the groups that have no class yet.
import { Asking } from "./answering.js";
import { get, post, queryOf } from "./api.js";
import { Group } from "./group.js";
import { breakable, Button, Dialog, Quiet, Row, Section, submitted, Table } from "./parts.js";
import { html, useState } from "./preact.js";
import { say, useLoaded } from "./state.js";
import { count, plain, range } from "./words.js";

// The far members of a group are often of another class, so only the typical ones are ticked at first.
const TYPICAL = 8;
// Fewer audits say next to nothing about a class.
const TELLING = 10;

function Naming({ group, fields, onClose, onChange }) {
  const [leftOut, setLeftOut] = useState(group.ids.slice(TYPICAL));
  const chosen = group.ids.filter((id) => !leftOut.includes(id));
  const questions = [{ name: fields[0].name, is_asked: true, choices: [] }];
  return html`
    <${Asking} title=${group.key_words.join(", ") || "A group"} questions=${questions} fields=${fields}
      seen=${Object.fromEntries(chosen.map((id) => [id, group.states[id]]))} onClose=${onClose} onChange=${onChange}>
      <${Row}>
        <strong>Your answer is for the ${chosen.length} of ${group.ids.length} that are ticked.</strong>
        ${leftOut.length > 0 && html`<${Button} action=${() => setLeftOut([])}>Tick all<//>`}
      <//>
      <${Quiet}>The most typical ones come first. A name that exists puts them into that class.<//>
      <${Group} ids=${group.ids} leftOut=${leftOut} onChange=${setLeftOut} />
    <//>`;
}

function Editing({ field, details: { class: name, examples, taken_for: takenFor }, manages, onClose, onChange }) {
  async function change(to, question) {
    if (question && !confirm(question)) return;
    say("Working…");
    await post("page/class", { field: field.name, name, to }, { isLong: true });
    onClose();
    await onChange();
    say(to === null ? `${name} is retired.` : `${name} is now ${to}.`);
  }

  function rename({ target }) {
    const to = target.elements.to.value.trim();
    const merges = field.classes.some((other) => other !== name && plain(other) === plain(to));
    return change(to, merges && `Merge ${name} into ${to}? That cannot be undone.`);
  }

  return html`
    <${Dialog} title=${String(name)} size="small" onClose=${onClose}>
      ${examples.length > 0 && html`<ul>${examples.map((text) => html`<li>${text}</li>`)}</ul>`}
      ${takenFor.length > 0 && html`<${Quiet}>Taken for ${takenFor.map(([other, times]) => `${other} (${times})`).join(", ")}.<//>`}
      <p><a href=${`#items?${queryOf({ field: field.name, label: name })}`}>All its items</a></p>
      ${manages && html`
        <form onSubmit=${submitted(rename)}>
          <label class="field">A new name, or a class to merge it into <input name="to" type="text" list="names" defaultValue=${name} required /></label>
          <datalist id="names">${field.classes.map((other) => html`<option>${other}</option>`)}</datalist>
          <${Row}>
            <button class="main">Rename</button>
            <${Button} action=${() => change(null, `Retire ${name}? What was learned of it is dropped.`)}>Retire<//>
          <//>
        </form>`}
    <//>`;
}

function ClassTable({ field, onOpen }) {
  const details = new Map(field.details.map((each) => [each.class, each]));

  function cells({ class: name, retired, stopped, labelled, filed, audits, misfiled }) {
    const own = !retired && details.get(name);
    const title = own
      ? html`<${Button} class="link" action=${() => onOpen(own)}>${breakable(name)}<//>${stopped && html`<span class="fault"> stopped</span>`}`
      : html`<span class="quiet">${name === null ? "None of these" : html`${breakable(name)}${retired && " (retired)"}`}</span>`;
    return [title, count(labelled), count(filed), audits >= TELLING ? range(misfiled) : "", own && breakable(own.taken_for.map(([other]) => other).join(", "))];
  }

  const rows = field.figures.filter((each) => details.has(each.class) || each.labelled || each.filed).toSorted((a, b) => b.labelled - a.labelled);
  const columns = { [field.is_tags ? "Tag" : "Class"]: "", Holds: "number", Filed: "number", Misfiled: "wide", "Often taken for": "" };
  return html`
    <${Table} columns=${columns} rows=${rows.map(cells)} />
    ${!field.is_tags && html`<${Quiet}>${count(field.items)} items came, and ${count(field.items - field.labelled)} of them are in no class yet.<//>`}`;
}

export function Classes({ me }) {
  const [found, reload] = useLoaded(() => get("page/classes"));
  const [opened, setOpened] = useState({});
  if (!found) return null;
  const { fields, new: groups, is_starting: isStarting } = found;
  const open = (what) => (say(""), setOpened(what));
  const dialog = { onClose: () => setOpened({}), onChange: reload };

  async function dismiss(group) {
    await post("page/dismiss", { ids: group.ids });
    await reload();
    say("The group is dismissed. Its items stay as they are.");
  }

  const known = fields.map((field) => html`
    <${Section} title=${fields.length > 1 ? field.name : "Classes"}>
      ${field.classes.length ? html`<${ClassTable} field=${field} onOpen=${(details) => open({ field, details })} />` : html`
        <${Quiet}>There is none yet. ${field.items ? "Name a group, or answer in Review." : "Put the pile into the inbox."}<//>`}
    <//>`);
  const tile = (group) => html`
    <div>
      <strong>${group.key_words.join(", ")}</strong>
      ${group.typical.map((text) => html`<${Quiet}>${text.slice(0, 140)}<//>`)}
      <${Row}>
        <${Button} action=${() => open({ group })}>Name this group of ${count(group.ids.length)}<//>
        <${Button} action=${() => dismiss(group)}>Dismiss<//>
      <//>
    </div>`;
  const fresh = groups.length > 0 && html`<${Section} title="Groups without a class"><div class="grid">${groups.map(tile)}</div><//>`;
  return html`
    <div class="screen">
      ${isStarting ? [fresh, known] : [known, fresh]}
      ${opened.group && html`<${Naming} group=${opened.group} fields=${fields} ...${dialog} />`}
      ${opened.details && html`<${Editing} ...${opened} manages=${me.manages} ...${dialog} />`}
    </div>`;
}
