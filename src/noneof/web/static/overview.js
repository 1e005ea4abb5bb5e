// `status`, for a manager.
import { get, post } from "./api.js";
import { button, count, fill, h, percent, row, say, table, when } from "./dom.js";
import { filedByWeek, misfiledByWeek } from "./plots.js";

const figure = (value, meaning) => h("div", {}, h("strong", {}, value), meaning);
const section = (title, ...content) => h("section", {}, h("h2", {}, title), content);
const share = ({ estimate, low, high }, meaning) =>
  estimate === null ? figure("?", `${meaning}: not known yet`) : figure(percent(estimate), `${meaning}, between ${percent(low)} and ${percent(high)}`);

export async function overview(screen) {
  const status = await get("v1/status");
  const { weeks, start } = status;
  const use = (version) => async () => {
    say("Working…");
    await post("page/version", { version });
    await overview(screen);
    say(version === null ? "It has learned the answers so far, and goes on learning." : `Version ${version} is at work.`);
  };
  const version = ({ version: number, time, refused }) => [
    `${number}`, when(time),
    number === status.version ? "At work" : [button("Use this one", use(number)), refused && ` Refused: ${refused}.`],
  ];
  fill(screen,
    h("div", { class: "figures" },
      figure(count(status.items), "items came"),
      figure(percent(status.filed / (status.items || 1)), "were filed by themselves"),
      status.filed > 0 && share(status.misfiled, "misfiled"),
      figure(percent(status.max_error), `is the cap${status.filed ? `, which is ${status.cap}` : ""}`),
      figure(count(status.pending), "wait for a person"),
      start && share(start.accuracy, "of the suggestions are right"),
    ),
    status.warnings.map((warning) => h("article", { class: "unknown" }, warning)),
    start && h("article", {}, `${percent(status.would_file)} would be filed now. ${start.answers_help || start.answers_left ? "" : "More answers change little."}`),
    h("div", { class: "plots" },
      weeks.length > 0 && [section("Items by week", filedByWeek(weeks)), section("Misfiled by week", misfiledByWeek(weeks, status.max_error))],
      status.other_caps.length > 0 && section("What another cap would file",
        table({ Cap: "", "Filed, at most": "number" }, status.other_caps.map((cap) => [percent(cap.max_error), percent(cap.filed)])),
      ),
      section("Versions",
        table({ Version: "", Made: "", State: "" }, status.versions.toReversed().map(version)),
        row(button("Learn now", use(null))),
      ),
    ),
  );
}
