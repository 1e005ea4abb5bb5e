// The form for one rule, and the way between a rule as workspace.toml has it and the form's texts.
import { Dialog, Quiet, submitted } from "./parts.js";
import { html } from "./preact.js";
import { plain } from "./words.js";

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const labelOf = (rule, field, isFirst) => rule.labels?.[field.name] ?? (isFirst ? rule.label : undefined);

function ruleOf(form, fields) {
  const context = new Map();
  for (const line of lines(form.get("context"))) {
    const [, name, pattern] = line.match(/^([^:]+):\s*(.+)$/) ?? [];
    if (!name) throw new Error(`"${line}" needs a name, a colon and a value, such as "sender: *@example.com".`);
    context.set(name.trim(), [...(context.get(name.trim()) ?? []), pattern]);
  }
  const labels = fields.flatMap((field, n) => {
    const [text, known] = [form.get(`label ${n}`).trim(), (name) => field.classes.find((each) => plain(each) === plain(name)) ?? name];
    return text ? [[field.name, field.is_tags ? lines(text.replaceAll(";", "\n")).map(known) : known(text)]] : [];
  });
  const [name, contains] = [form.get("name").trim(), lines(form.get("contains"))];
  const effect = fields.length > 1 ? { labels: Object.fromEntries(labels) } : { label: labels[0]?.[1] };
  return {
    ...(name && { name }),
    ...(contains.length && { contains }),
    ...(context.size && { context: Object.fromEntries(context) }),
    ...(labels.length ? effect : { hold: true }),
  };
}

export function RuleForm({ rule, fields, onClose, onDone }) {
  const context = Object.entries(rule.context ?? {}).flatMap(([name, patterns]) => patterns.map((each) => `${name}: ${each}`));
  const label = (field, n) => html`
    <label class="field">${fields.length > 1 ? field.name : "Class"}${field.is_tags && ", with ; between tags"}
      <input name=${`label ${n}`} type="text" list=${`classes-${n}`} defaultValue=${[labelOf(rule, field, !n) ?? []].flat().join("; ")} />
    </label>
    <datalist id=${`classes-${n}`}>${field.classes.map((each) => html`<option>${each}</option>`)}</datalist>`;
  return html`
    <${Dialog} title="A rule" size="small" onClose=${onClose}>
      <form class="stacked" onSubmit=${submitted(({ target }) => onDone(ruleOf(new FormData(target), fields)))}>
        <label class="field">Name, if you like <input name="name" type="text" defaultValue=${rule.name ?? ""} /></label>
        <label class="field">Words or phrases, one a line. Any of them will do, and * stands for any letters.
          <textarea name="contains" rows="3" defaultValue=${(rule.contains ?? []).join("\n")} />
        </label>
        <label class="field">Context, one a line, such as "sender: *@example.com"
          <textarea name="context" rows="2" defaultValue=${context.join("\n")} />
        </label>
        <${Quiet}>Say how it labels the items that it fits. With no label it holds them for a person.<//>
        ${fields.map(label)}
        <button class="main">See what it would do</button>
      </form>
    <//>`;
}
