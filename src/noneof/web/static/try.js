// Judges texts and files without filing or keeping them.
import { get, post, upload } from "./api.js";
import { fill, h, percent, quiet, reporting, say } from "./dom.js";

const NAMES_SHOWN = 12;

function strangeness(pValue) {
  if (pValue > 0.5) return "It is as ordinary as most known inputs.";
  return `It is more unusual than ${Math.min(Math.floor(100 * (1 - pValue)), 99)} of 100 known inputs.`;
}

function card(verdict) {
  const { status, closest, strange_words: words = [], neighbours = [] } = verdict;
  const title = { known: String(closest ?? "Known"), unknown: "None of the known classes", unreadable: "Unreadable", failed: "Not judged" };
  const notes = verdict.error ? [verdict.error] : [
    strangeness(verdict.p_value) + (closest === null ? "" : ` Closest class: ${closest} (${percent(verdict.confidence)}).`),
    status === "known" && verdict.review && "The class is not sure enough to be filed without a look.",
    verdict.truncated && "Only a part of it was read.",
    status === "unknown" && verdict.page && `Most unusual: page ${verdict.page}${verdict.modality ? `, by its ${verdict.modality}` : ""}.`,
    status === "unknown" && words.length && `Most unusual words: ${words.map((each) => each.words).join(", ")}`,
    neighbours.length && "Nearest training examples:",
  ];
  const near = ({ label, text, id }) => h("li", {}, [label, text ?? id].filter((part) => part !== null).join(": "));
  return h("article", { class: status },
    h("h2", {}, title[status]), h("p", {}, verdict.id), notes.filter(Boolean).map((note) => quiet(note)),
    neighbours.length > 0 && h("ul", { class: "quiet" }, neighbours.map(near)),
  );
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

export async function tryIt(screen, signal) {
  const detector = await get("v1/detector");
  const { classes, suffixes, max_bytes: most, calibration_rows: rows } = detector;
  const texts = h("textarea", { id: "texts", rows: 3 });
  const files = h("input", { id: "files", type: "file", multiple: true });
  const slider = h("input", { id: "rate", type: "range", min: 1 / (rows + 1), max: 0.5, step: "any" });
  const [shownRate, results] = [h("span", { id: "rate-shown" }), h("div")];
  let [rate, asked, askAgain] = [null, 0, () => {}];
  const options = () => ({ explain: rows > 0, false_alarm: rate });

  // A request that fails gets a card with its name, and the others go on.
  async function judge(requests, scrolls = true) {
    const question = ++asked;
    askAgain = () => judge(requests, false);
    fill(results);
    say("Judging…");
    for (const [id, request] of requests) {
      const verdicts = await request().catch((error) => [{ id, status: "failed", error: error.message }]);
      if (question !== asked) return;
      const isFirst = !results.children.length;
      results.append(...verdicts.map(card));
      if (isFirst && scrolls) results.firstChild?.scrollIntoView({ block: "nearest" });
    }
    say("");
  }

  function judgeTexts(event) {
    event.preventDefault();
    const lines = texts.value.split("\n").filter((line) => line.trim());
    const request = async () => (await post("v1/predict", { texts: lines, ...options() })).verdicts.map((verdict, n) => ({ ...verdict, id: lines[n] }));
    judge([[lines.join(" "), request]]);
  }

  const sending = ([path, file]) => [path, async () => {
    if (file.size > most) throw new Error(`It is too large: the service takes ${most.toLocaleString()} bytes.`);
    const body = new FormData();
    body.append("files", file, path);
    return (await upload("v1/predict/files", options(), body)).verdicts;
  }];

  function showRate() {
    slider.setAttribute("aria-valuetext", (shownRate.textContent = percent(slider.valueAsNumber)));
  }

  const drop = h("label", { id: "drop", class: "field", hidden: !suffixes.length },
    "Drop files or a folder here, or choose files: ", files,
    h("span", { id: "takes", class: "quiet field" }, `It takes ${suffixes.join(", ")}, of up to ${+(most / 1e6).toFixed(1)} MB each.`),
  );
  const dragging = (isOver, then) => (event) => (event.preventDefault(), drop.classList.toggle("over", isOver), then?.(event));
  const dropped = reporting(async ({ dataTransfer }) => {
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry() ?? item.getAsFile()).filter(Boolean);
    judge((await Promise.all(entries.map(filesIn))).flat().map(sending));
  });
  document.addEventListener("dragover", dragging(true), { signal });
  document.addEventListener("dragleave", dragging(false), { signal });
  document.addEventListener("drop", dragging(false, dropped), { signal });
  files.onchange = () => {
    judge([...files.files].map((file) => sending([file.name, file])));
    // Otherwise choosing a file of the same name again would be no change.
    files.value = "";
  };
  slider.value = detector.false_alarm;
  slider.oninput = showRate;
  // Only the server knows what a guarantee or a cap makes of a rate.
  slider.onchange = () => ((rate = slider.valueAsNumber), askAgain());
  showRate();

  const more = classes.length > NAMES_SHOWN ? ` and ${classes.length - NAMES_SHOWN} more` : "";
  screen.classList.add("narrow");
  fill(screen,
    quiet(`Reads ${detector.kind}.`, classes.length > 0 && ` Known classes: ${classes.slice(0, NAMES_SHOWN).join(", ")}${more}.`),
    ["text", "vectors"].includes(detector.kind) && h("form", { onsubmit: judgeTexts },
      h("label", { class: "field" }, "Texts, one a line ", texts), h("button", { class: "main" }, "Judge"),
    ),
    drop,
    rows > 1 && [
      h("label", { class: "field", for: "rate" }, "False-alarm rate: ", shownRate), slider,
      quiet("This share of ordinary inputs is wrongly called unknown. A higher rate catches more of the truly unknown ones."),
    ],
    results,
  );
}
