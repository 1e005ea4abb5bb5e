// `status`, for a manager.
import { get, post } from "./api.js";
import { Button, Quiet, Row, Section, Select, Table } from "./parts.js";
import { FiledByWeek, MisfiledByWeek } from "./plots.js";
import { html, useState } from "./preact.js";
import { say, useLoaded } from "./state.js";
import { count, percent, range, when } from "./words.js";

const figure = (value, meaning) => html`<div><strong>${value}</strong>${meaning}</div>`;
const share = ({ estimate, low, high }, meaning) =>
  estimate === null ? figure("?", `${meaning}: not known yet${low > 0 ? `, but at least ${percent(low)}` : ""}`) : figure(percent(estimate), `${meaning}, between ${percent(low)} and ${percent(high)}`);

const Figures = ({ of: { items, filed, untouched, corrected, pending, misfiled, missed } }) => html`
  <div class="figures">
    ${figure(count(items), "items came")}
    ${figure(percent(filed / (items || 1)), "were filed by themselves")}
    ${figure(percent(untouched / (items || 1)), "needed nobody")}
    ${filed > 0 && share(misfiled, missed ? "of the tags put are wrong" : "of the filed ones are misfiled")}
    ${filed > 0 && missed && share(missed, "of the true tags were missed")}
    ${figure(count(corrected), "corrections of what was filed")}
    ${figure(count(pending), "wait for a person")}
  </div>`;

function Start({ start, wouldFile }) {
  const { estimate } = start.accuracy;
  return html`
    <article>
      ${percent(wouldFile)} would be filed now.
      ${estimate !== null && ` On ${start.random_answers} random questions, the share of right suggestions was ${range(start.accuracy)}.`}
      ${start.answers_left > 0 ? ` About ${start.answers_left} more answers are needed.` : !start.answers_help && " More answers change little."}
    </article>`;
}

function Caps({ of: { forecast, other_caps: now, max_error: cap } }) {
  const caps = [...new Set([...(forecast?.caps ?? []), ...now].map((each) => each.max_error))].sort((a, b) => a - b);
  const filed = (all, own) => all.filter((each) => each.max_error === own).map((each) => percent(each.filed));
  const cells = (own) => [`${percent(own)}${own === cap ? " (yours)" : ""}`, filed(now, own), ...(forecast ? [filed(forecast.caps, own)] : [])];
  return caps.length > 0 && html`
    <${Section} title="What each cap would file">
      <${Table} columns=${{ Cap: "", "Now, at most": "number", ...(forecast && { Forecast: "number" }) }} rows=${caps.map(cells)} />
      ${forecast && html`
        <${Quiet}>The forecast comes from ${count(forecast.rows)} rows of your history. Under your cap it is ${percent(forecast.low)} to ${percent(forecast.high)} filed, and ${forecast.questions} questions for every 100 items.<//>`}
    <//>`;
}

function People({ people }) {
  const agreed = (own) => (own === null ? "" : percent(own));
  const cells = (each) => [each.name ?? "(no name)", count(each.this_week), count(each.answers), count(each.overruled), agreed(each.agreed.marked), agreed(each.agreed.blind)];
  const columns = { Person: "", "This week": "number", Lately: "number", Overruled: "number", "Agreed, marked": "number", "Agreed, blind": "number" };
  return people.length > 0 && html`
    <${Section} title="Items answered, by person">
      <${Table} columns=${columns} rows=${people.map(cells)} />
      <${Quiet}>How often a person named noneof's own class, when it was marked and when it was not. Blind questions include the spot checks, which are easier.<//>
    <//>`;
}

const Connectors = ({ connectors }) => connectors.length > 0 && html`
  <${Section} title="Connections">
    <${Table} columns=${{ To: "", State: "", "Not delivered": "number" }}
      rows=${connectors.map(({ name, fault, undelivered }) => [name, fault ? html`<span class="fault">${fault}</span>` : "No fault", count(undelivered)])} />
  <//>`;

const Rules = ({ rules }) => rules.length > 0 && html`
  <${Section} title="Rules">
    <${Table} columns=${{ Rule: "", Items: "number", Errors: "number" }} rows=${rules.map((each) => [each.rule, count(each.items), each.hold ? "" : count(each.errors)])} />
  <//>`;

function Versions({ status, onChange }) {
  const use = (version) => async () => {
    say("Working…");
    await post("page/version", { version }, { isLong: true });
    await onChange();
    say(version === null ? "It has learned the answers so far, and goes on learning." : `Version ${version} is at work.`);
  };
  const cells = ({ version, time, refused }) => [
    `${version}`, when(time),
    version === status.version ? "At work" : html`<${Button} action=${use(version)}>Use this one<//>${refused && ` Refused: ${refused}.`}`,
  ];
  return html`
    <${Section} title="Versions">
      <${Table} columns=${{ Version: "", Made: "", State: "" }} rows=${status.versions.toReversed().map(cells)} />
      <${Row}><${Button} action=${use(null)}>Learn now<//><//>
    <//>`;
}

export function Overview() {
  const [status, reload] = useLoaded(() => get("v1/status"));
  const [[field, setField], [week, setWeek]] = [useState(), useState()];
  if (!status) return null;
  const names = Object.keys(status.fields ?? {});
  const own = status.fields?.[field ?? names[0]] ?? status;
  const shown = own.weeks.find((each) => each.week === week) ?? own.weeks.at(-1);
  return html`
    <div class="screen">
      ${status.warnings.map((warning) => html`<article class="unknown">${warning}</article>`)}
      ${status.start && !status.filed && html`<${Start} start=${status.start} wouldFile=${status.would_file} />`}
      ${names.length > 1 && html`
        <${Row}>
          The figures of <${Select} title="Field" value=${field ?? names[0]} options=${names.map((name) => [name, name])} onChoice=${setField} />
          <${Quiet}>Over all fields, ${percent(status.untouched / (status.items || 1))} of the items needed nobody, and ${count(status.pending)} wait.<//>
        <//>`}
      ${shown && html`
        <h2>In the week <${Select} title="Week" value=${shown.week} options=${own.weeks.map((each) => [each.week, each.week]).toReversed()} onChoice=${setWeek} /></h2>
        <${Figures} of=${shown} />`}
      <h2>Since the start</h2>
      <${Figures} of=${own} />
      <p>The cap on the share of filed items that are misfiled is now ${percent(own.max_error)}. ${own.filed > 0 && `Going by the cap that each item was filed under, it is ${own.cap}.`}</p>
      <div class="plots">
        ${shown && html`
          <${Section} title="Items by week"><${FiledByWeek} weeks=${own.weeks} /><//>
          <${Section} title="Misfiled by week"><${MisfiledByWeek} weeks=${own.weeks} cap=${own.max_error} /><//>`}
        <${Caps} of=${own} />
        <${People} people=${status.people} />
        <${Connectors} connectors=${status.connectors} />
        <${Rules} rules=${status.rules} />
        <${Versions} status=${status} onChange=${reload} />
      </div>
    </div>`;
}
