// The caps, the rules and the keys. A change to the first two is saved only after its effect has been shown.
import { get, post } from "./api.js";
import { Button, Quiet, Row, Section, submitted, Table } from "./parts.js";
import { html, useState } from "./preact.js";
import { RuleForm } from "./rule.js";
import { say, useLoaded } from "./state.js";
import { count, percent, when } from "./words.js";

const ROLES = { clerk: "answers", manager: "also edits classes, rules, caps and keys", program: "posts items and outcomes", proxy: "names people for single sign-on" };
const tried = (changes) => post("page/settings", { ...changes, dry_run: true }, { isLong: true });

function CapsAndRules({ settings, fields, onSaved }) {
  const [[changes, setChanges], [edited, setEdited]] = [useState({}), useState()];
  const [effect, , setEffect] = useLoaded(() => tried({}));
  const [rules, isChanged] = [changes.rules ?? settings.rules, Object.keys(changes).length > 0];

  async function change(more) {
    setEffect(await tried({ ...changes, ...more }));
    setChanges({ ...changes, ...more });
    setEdited();
    say("Nothing is saved yet.");
  }

  function changeCaps({ target }) {
    const caps = fields.map(({ name }, n) => [name, +(target.elements[n].valueAsNumber / 100).toPrecision(6)]);
    const isOwn = fields.length > 1 || settings.caps[fields[0].name] !== settings.max_error;
    return change(isOwn ? { max_error_by_field: Object.fromEntries(caps) } : { max_error: caps[0][1] });
  }

  async function save() {
    await post("page/settings", { ...changes, dry_run: false, seen: settings.state }, { isLong: true });
    await onSaved();
    say("Saved. It holds for new items, and for those that wait once they are judged again.");
  }

  const cap = ({ name }) => html`
    <label>${fields.length > 1 ? `Cap for ${name}` : "Cap"}, in percent${" "}
      <input type="number" min="0.1" max="99" step="any" required defaultValue=${+(100 * settings.caps[name]).toPrecision(6)} />
    </label>`;
  const filed = ([name, { now, then }]) => html`
    <p>${fields.length > 1 && `${name}: `}Of the recent items, ${now === then ? `this cap files ${percent(now)}` : `the new cap would have filed ${percent(then)}, against ${percent(now)} now`}.</p>`;
  const cells = (own, n) => [
    html`<${Button} class="link" action=${() => setEdited(n)}>${own.rule}<//>${own.doubt && html`<p class="fault">${own.doubt}</p>`}`,
    count(own.items), count(own.were_filed), rules[n]?.hold ? "" : count(own.had_another_label),
    html`<${Button} action=${() => change({ rules: rules.toSpliced(n, 1) })} aria-label=${`Remove ${own.rule}`}>Remove<//>`,
  ];
  const columns = { Rule: "", Fits: "number", "Were filed": "number", "Have another label": "number", Change: "number" };
  return effect && html`
    <${Section} title="The cap on misfiling">
      <form class="row" onSubmit=${submitted(changeCaps)}>${fields.map(cap)}<button>See what it would do</button></form>
      ${Object.entries(effect.filed).map(filed)}
    <//>
    <${Section} title="Rules">
      <${Quiet}>The first rule that fits an item decides. The counts are of the latest ${count(effect.items)} items.<//>
      ${effect.rules.length > 0 && html`<${Table} columns=${columns} rows=${effect.rules.map(cells)} />`}
      <${Row}><${Button} action=${() => setEdited(rules.length)}>Add a rule<//><//>
    <//>
    ${isChanged && html`<${Row}><${Button} class="main" action=${save}>Save the changes<//><${Button} action=${onSaved}>Discard them<//><//>`}
    ${edited !== undefined && html`
      <${RuleForm} rule=${rules[edited] ?? {}} fields=${fields} onClose=${() => setEdited()} onDone=${(rule) => change({ rules: rules.toSpliced(edited, 1, rule) })} />`}`;
}

function Keys() {
  const [[holders, reload], [made, setMade]] = [useLoaded(() => get("page/keys")), useState()];

  async function make({ target }) {
    const { name, role } = Object.fromEntries(new FormData(target));
    if (holders.some((each) => each.name.toLowerCase() === name.trim().toLowerCase()) && !confirm(`${name} has a key. Replace it?`)) return;
    setMade({ name, role, key: await post("page/key", { name, role }) });
    target.reset();
    await reload();
  }

  async function revoke(name) {
    if (!confirm(`Revoke the key of ${name}?`)) return;
    await post("page/key", { name, role: null });
    setMade();
    await reload();
    say(`The key of ${name} no longer works.`);
  }

  const cells = ({ name, role, time }) => [name, role, when(time), html`<${Button} action=${() => revoke(name)} aria-label=${`Revoke the key of ${name}`}>Revoke<//>`];
  const isPerson = ["clerk", "manager"].includes(made?.role);
  return holders && html`
    <${Section} title="Keys">
      ${holders.length > 0 && html`<${Table} columns=${{ Name: "", Role: "", Made: "wide", Change: "number" }} rows=${holders.map(cells)} />`}
      <form class="row" onSubmit=${submitted(make)}>
        <input name="name" type="text" aria-label="Name of a person or a program" placeholder="Name" maxlength="200" required />
        <select name="role" aria-label="Role">${Object.entries(ROLES).map(([role, text]) => html`<option value=${role}>${role}: ${text}</option>`)}</select>
        <button>Make a key</button>
      </form>
      ${made && html`
        <article class="known">
          <p>Give ${made.name} this ${isPerson ? "link" : "key"} now. It cannot be shown again.</p>
          <code>${isPerson && `${location.origin}${location.pathname}#key=`}${made.key}</code>
        </article>`}
    <//>`;
}

export function Settings() {
  const [found, reload] = useLoaded(async () => ({ ...(await get("page/settings")), visit: Symbol() }));
  return html`
    <div class="screen">
      ${found && html`<${CapsAndRules} key=${found.visit} settings=${found} fields=${found.fields} onSaved=${reload} />`}
      <${Keys} />
    </div>`;
}
