// One question in a dialog, for the screens that are no queue.
import { person, post } from "./api.js";
import { dialog, h, reporting, say } from "./dom.js";
import { isShortcut, picker } from "./picker.js";

export const named = (label) => (label === null ? "none of these" : label);

/** `ids` gives those that the answer is for. */
export function ask({ title, content, card, classes, ids, then }) {
  const choices = picker(reporting(async (label) => {
    const chosen = ids();
    await post("page/answer", { ids: chosen, label, by: person() });
    open.close();
    await then();
    say(`${chosen.length} saved as ${named(label)}.`);
  }));
  const open = dialog(title, h("div", { class: "desk" },
    h("div", { class: "input", tabindex: 0 }, content),
    h("div", { class: "choices" }, choices.parts),
  ));
  open.addEventListener("keydown", (event) => isShortcut(event) && choices.press(event));
  choices.offer(card, classes);
  choices.parts[1].focus();
  return open;
}
