// Everything from the user or the server reaches the page through textContent.
const $ = (id) => document.getElementById(id);
const percent = (share) => `${+(100 * share).toFixed(1)}%`;
let shown = [];
// Null until the slider moves, which leaves the detector its own rate.
let chosenRate = null;
let guaranteed = false;
let askAgain = () => {};

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function say(text, fault = false) {
  Object.assign($("message"), { textContent: text, className: fault ? "fault" : "" });
}

async function call(path, options = {}) {
  const headers = { ...options.headers, "X-API-Key": $("key").value };
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) $("key-box").hidden = false;
  const body = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "Enter the API key." : body.detail);
  return body;
}

function card({ input, verdict }) {
  const readable = verdict.status !== "unreadable";
  // Under a guarantee the threshold is stricter than the rate, and only the server knows it.
  const follows = readable && chosenRate !== null && !guaranteed;
  const status = follows ? (verdict.p_value <= chosenRate ? "unknown" : "known") : verdict.status;
  const title = { known: verdict.closest ?? "Known", unknown: "None of the known classes", unreadable: "Unreadable" };
  const article = element("article", "", status);
  article.append(element("h2", title[status]), element("p", input ?? verdict.id));
  const note = (text) => article.append(element("p", text, "quiet"));
  if (!readable) {
    note(verdict.error);
    return article;
  }
  const closest = verdict.closest === null ? "" : ` Closest class: ${verdict.closest} (${percent(verdict.confidence)}).`;
  note(`${percent(verdict.p_value)} of known inputs are this strange.${closest}`);
  if (verdict.truncated) note("Only a part of it was read.");
  if (verdict.page) note(`Strangest: page ${verdict.page}${verdict.modality ? `, by its ${verdict.modality}` : ""}.`);
  if (verdict.strange_words.length) note(`Strangest words: ${verdict.strange_words.map((w) => w.words).join(", ")}`);
  note("Nearest training examples:");
  const list = element("ul", "", "quiet");
  list.append(...verdict.neighbours.map((n) => element("li", [n.label, n.text ?? n.id].filter((x) => x !== null).join(": "))));
  article.append(list);
  return article;
}

function draw() {
  $("rate-shown").textContent = percent($("rate").valueAsNumber);
  $("results").replaceChildren(...shown.map(card));
}

async function judge(request, texts = []) {
  askAgain = () => judge(request, texts);
  say("Judging…");
  try {
    const { verdicts } = await request();
    shown = verdicts.map((verdict, n) => ({ input: texts[n], verdict }));
    say("");
    draw();
  } catch (error) {
    say(error.message, true);
  }
}

function judgeFiles(files) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const rate = () => (chosenRate === null ? "" : `&false_alarm=${chosenRate}`);
  if (files.length) judge(() => call(`v1/predict/files?explain=true${rate()}`, { method: "POST", body }));
}

async function start() {
  try {
    const detector = await call("v1/detector");
    const { classes } = detector;
    const names = classes.slice(0, 12).join(", ") + (classes.length > 12 ? ` and ${classes.length - 12} more` : "");
    $("about").textContent = `Reads ${detector.kind}.${names && ` Known classes: ${names}.`}`;
    $("form").hidden = detector.kind !== "text";
    $("rate").min = 1 / (detector.calibration_rows + 1);
    $("rate").value = detector.false_alarm;
    guaranteed = detector.guarantee !== null;
    say("");
    draw();
  } catch (error) {
    say(error.message, true);
  }
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  const texts = $("texts").value.split("\n").filter((line) => line.trim());
  const headers = { "Content-Type": "application/json" };
  const body = () => JSON.stringify({ texts, explain: true, false_alarm: chosenRate });
  judge(() => call("v1/predict", { method: "POST", headers, body: body() }), texts);
};
$("rate").oninput = () => {
  chosenRate = $("rate").valueAsNumber;
  draw();
};
$("rate").onchange = () => guaranteed && askAgain();
$("key").onchange = start;
$("files").onchange = () => judgeFiles($("files").files);
document.ondragover = (event) => {
  event.preventDefault();
  $("drop").classList.add("over");
};
document.ondragleave = () => $("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  $("drop").classList.remove("over");
  judgeFiles(event.dataTransfer.files);
};
start();
