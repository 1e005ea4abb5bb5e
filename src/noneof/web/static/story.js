// Says why an item went where it did, and who has answered it.
import { html } from "./preact.js";
import { named, percent, when } from "./words.js";

function reason({ outcome, version, closest, risk, status, rule, is_copy: isCopy, max_error: cap }) {
  if (outcome === "unreadable") return "It could not be read, so no class was suggested.";
  if (rule) return `The rule “${rule}” ${outcome === "review" ? "held it for a person" : "filed it"}.`;
  if (isCopy) return "It is a copy of an earlier item, and goes where that does.";
  if (closest === null) return "There was no class to suggest yet.";
  const guess = `Version ${version} took it for ${named(closest)}${risk === null ? "" : `, with a ${percent(Math.max(risk, 0.001))} chance of being wrong`}.`;
  if (status === "unknown") return `${guess} It was so unlike the known items that a person was asked.`;
  if (outcome === "review") return `${guess} The answers so far did not show that to be safe enough, so a person was asked.`;
  const filed = `${guess} It was filed${outcome === "audit" ? ", and drawn for a spot check" : ""}.`;
  return risk > cap ? `${filed} The cap of ${percent(cap)} is an average over all that is filed, so the many safer items leave room for this one.` : filed;
}

export function Story({ story: { verdicts, answers, is_blind: isBlind }, hasFields }) {
  const of = (field) => (hasFields ? `${field}: ` : "");
  const who = ({ by, author }) => (author === "copy" ? "the answer to a copy gave" : `${by ?? "someone"} answered`);
  return html`
    <article>
      ${verdicts.map((each) => html`<p>${of(each.field)}${reason(each)}</p>`)}
      ${isBlind && html`<p>It waits for a person. What was suggested is shown once they have answered.</p>`}
      ${answers.length > 0 && html`<ul>${answers.map((each) => html`<li>${when(each.time)}: ${of(each.field)}${who(each)} ${named(each.label)}.</li>`)}</ul>`}
    </article>`;
}
