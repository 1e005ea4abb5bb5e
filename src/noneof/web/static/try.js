// Judges texts and files without filing or keeping them.
import { get, post, upload } from "./api.js";
import { Quiet, submitted } from "./parts.js";
import { html, useEffect, useRef, useState } from "./preact.js";
import { reporting, say, useEvent, useLoaded } from "./state.js";
import { named, percent } from "./words.js";

const NAMES_SHOWN = 12;

/** With fewer known inputs than the rate takes, nothing is ever flagged, and nothing can be called ordinary. */
const canTell = ({ calibration_rows: rows, false_alarm: rate }) => (rows + 1) * rate >= 1;

function strangeness(pValue, detector) {
  if (!canTell(detector)) return "There are too few answers yet to tell whether it belongs to any known class.";
  if (pValue > 0.5) return "It is as ordinary as most known inputs.";
  return `It is more unusual than ${Math.min(Math.floor(100 * (1 - pValue)), 99)} of 100 known inputs.`;
}

function Verdict({ verdict, detector }) {
  const { status, closest, strange_words: words = [], neighbours = [] } = verdict;
  const known = canTell(detector) ? named(closest ?? "Known") : "Not sure yet";
  const title = { known, unknown: "None of the known classes", unreadable: "Unreadable", failed: "Not judged" };
  const notes = verdict.error ? [verdict.error] : [
    strangeness(verdict.p_value, detector) + (closest === null ? "" : ` Closest class: ${named(closest)} (${percent(verdict.confidence)}).`),
    ...Object.entries(verdict.fields ?? {}).map(([name, own]) => `${name}: ${named(own.label)}${own.review ? ", which a person would be asked about" : ""}.`),
    !verdict.fields && status === "known" && verdict.review && "The class is not sure enough to be filed without a look.",
    verdict.truncated && "Only a part of it was read.",
    status === "unknown" && verdict.page && `Most unusual: page ${verdict.page}${verdict.modality ? `, by its ${verdict.modality}` : ""}.`,
    status === "unknown" && words.length && `Most unusual words: ${words.map((each) => each.words).join(", ")}`,
    neighbours.length && "Nearest training examples:",
  ];
  const near = ({ label, text, id }) => html`<li>${[label, text ?? id].filter((part) => part !== null).join(": ")}</li>`;
  return html`
    <article class=${status}>
      <h2>${title[status]}</h2><p>${verdict.id}</p>
      ${notes.filter(Boolean).map((note) => html`<${Quiet}>${note}<//>`)}
      ${neighbours.length > 0 && html`<ul class="quiet">${neighbours.map(near)}</ul>`}
    </article>`;
}

/** Each file of a dropped entry, with its path. */
async function filesIn(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const [reader, entries] = [entry.createReader(), []];
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length; ) entries.push(...some);
  return (await Promise.all(entries.map(filesIn))).flat();
}

/** The verdicts for some requests, as they come. One that fails gets a card with its name, and the others go on. */
function useVerdicts(requests, options) {
  const [verdicts, setVerdicts] = useState([]);
  useEffect(() => {
    let isWanted = true;
    setVerdicts([]);
    (async () => {
      for (const [id, request] of requests) {
        say("Judging…");
        const found = await request(options).catch((error) => [{ id, status: "failed", error: error.message }]);
        if (!isWanted) return;
        setVerdicts((before) => [...before, ...found]);
        say("");
      }
    })();
    return () => (isWanted = false);
  }, [requests, options.false_alarm]);
  return verdicts;
}

function Trying({ detector, me }) {
  const { kind, classes, suffixes, max_bytes: most, calibration_rows: rows } = detector;
  const [[requests, setRequests], [isOver, setOver], results] = [useState([]), useState(false), useRef()];
  // Only the server knows what a guarantee or a cap makes of a rate, so it is asked again when the slider is let go.
  const [[rate, setRate], [slid, setSlid]] = [useState(null), useState(detector.false_alarm)];
  const verdicts = useVerdicts(requests, { explain: rows > 0, false_alarm: rate });
  const scrolledTo = useRef();
  useEffect(() => {
    if (!verdicts.length || scrolledTo.current === requests) return;
    scrolledTo.current = requests;
    results.current.firstElementChild.scrollIntoView({ block: "nearest" });
  }, [verdicts]);

  function judgeTexts({ target }) {
    const texts = target.elements.texts.value.split("\n").filter((line) => line.trim());
    const request = async (options) =>
      (await post("v1/predict", { texts, ...options }, { isLong: true })).verdicts.map((verdict, n) => ({ ...verdict, id: texts[n] }));
    setRequests([[texts.join(" "), request]]);
  }

  const sending = ([path, file]) => [path, async (options) => {
    if (file.size > most) throw new Error(`It is too large: the service takes ${most.toLocaleString()} bytes.`);
    const body = new FormData();
    body.append("files", file, path);
    return (await upload("v1/predict/files", options, body)).verdicts;
  }];

  function chooseFiles({ target }) {
    setRequests([...target.files].map((file) => sending([file.name, file])));
    // Otherwise choosing a file of the same name again would be no change.
    target.value = "";
  }

  const dragging = (over, then) => (event) => (event.preventDefault(), setOver(over), then?.(event));
  useEvent(document, "dragover", dragging(true));
  useEvent(document, "dragleave", dragging(false));
  useEvent(document, "drop", dragging(false, reporting(async ({ dataTransfer }) => {
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile()).filter(Boolean);
    setRequests((await Promise.all(entries.map(filesIn))).flat().map(sending));
  })));

  const more = classes.length > NAMES_SHOWN ? ` and ${classes.length - NAMES_SHOWN} more` : "";
  return html`
    <div class="screen narrow">
      <${Quiet}>Reads ${kind}.${classes.length > 0 && ` Known classes: ${classes.slice(0, NAMES_SHOWN).join(", ")}${more}.`}${me.screens.includes("items") && " Rules are not applied here."}<//>
      ${["text", "vectors"].includes(kind) && html`
        <form onSubmit=${submitted(judgeTexts)}>
          <label class="field">Texts, one a line <textarea id="texts" rows="3" /></label>
          <button class="main">Judge</button>
        </form>`}
      <label id="drop" class=${`field ${isOver ? "over" : ""}`} hidden=${!suffixes.length}>
        Drop files or a folder here, or choose files: <input id="files" type="file" multiple onChange=${chooseFiles} />
        <span id="takes" class="quiet field">It takes ${suffixes.join(", ")}, of up to ${+(most / 1e6).toFixed(1)} MB each.</span>
      </label>
      ${rows > 1 && html`
        <label class="field" for="rate">False-alarm rate: <span id="rate-shown">${percent(slid)}</span></label>
        <input id="rate" type="range" min=${1 / (rows + 1)} max="0.5" step="any" value=${slid} aria-valuetext=${percent(slid)}
          onInput=${({ target }) => setSlid(target.valueAsNumber)} onChange=${({ target }) => setRate(target.valueAsNumber)} />
        <${Quiet}>This share of ordinary inputs is wrongly called unknown. A higher rate catches more of the truly unknown ones.<//>`}
      <div ref=${results}>${verdicts.map((verdict) => html`<${Verdict} verdict=${verdict} detector=${detector} />`)}</div>
    </div>`;
}

export function TryIt({ me }) {
  const [detector] = useLoaded(() => get("v1/detector"));
  return detector && html`<${Trying} detector=${detector} me=${me} />`;
}
