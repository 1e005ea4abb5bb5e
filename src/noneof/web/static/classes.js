// The classes, the edits to them, and the groups that have no class yet.
import { get, post } from "./api.js";
import { ask } from "./asking.js";
import { breakable, button, count, dialog, fill, h, quiet, range, reporting, row, say, table } from "./dom.js";
import { grid } from "./viewer.js";

// The far members of a group are often of another class, so only the typical ones are answered.
const TYPICAL = 8;
// Fewer audits say next to nothing about a class.
const TELLING = 10;

export async function classes(screen) {
  const [status, details] = await Promise.all([get("v1/status"), get("page/classes")]);
  const names = details.map((each) => each.class);
  const refresh = () => classes(screen);

  function nameGroup(group) {
    const members = grid(group.ids.slice(0, TYPICAL));
    const content = [quiet("Name these typical members. A name that exists merges them, and None of these dismisses them."), members.element];
    ask({ title: group.key_words.join(", ") || "A group", content, card: {}, classes: names, ids: members.chosen, then: refresh });
  }

  function edit({ class: name, examples, taken_for: takenFor }) {
    const box = h("input", { type: "text", list: "names", value: name, required: true });
    const change = async (to, question) => {
      if (question && !confirm(question)) return;
      say("Working…");
      await post("page/class", { name, to });
      open.close();
      await refresh();
      say(to === null ? `${name} is retired.` : `${name} is now ${to}.`);
    };
    const rename = reporting(async (event) => {
      event.preventDefault();
      const to = box.value.trim();
      const merges = names.some((other) => other !== name && String(other).toLowerCase() === to.toLowerCase());
      await change(to, merges && `Merge ${name} into ${to}? That cannot be undone.`);
    });
    const open = dialog(String(name), [
      examples.length > 0 && h("ul", {}, examples.map((text) => h("li", {}, text))),
      takenFor.length > 0 && quiet(`Taken for ${takenFor.map(([other, times]) => `${other} (${times})`).join(", ")}.`),
      h("p", {}, h("a", { href: `#items?${new URLSearchParams({ class: name })}` }, "All its items")),
      h("form", { onsubmit: rename },
        h("label", { class: "field" }, "A new name, or a class to merge it into ", box),
        h("datalist", { id: "names" }, names.map((other) => h("option", {}, String(other)))),
        row(h("button", { class: "main" }, "Rename"), button("Retire", () => change(null, `Retire ${name}? What was learned of it is dropped.`))),
      ),
    ], "small");
  }

  const groupCard = (group) => h("div", {},
    h("strong", {}, group.key_words.join(", ")),
    group.typical.map((text) => quiet(text.slice(0, 140))),
    button(`Name this group of ${count(group.items)}`, () => nameGroup(group)),
  );
  const figures = new Map(status.classes.map((each) => [each.class, each]));
  const cells = (each) => {
    const { items, filed, audits, misfiled, stopped } = figures.get(each.class) ?? { items: 0, filed: 0 };
    const title = [button(breakable(each.class), () => edit(each), { class: "link" }), stopped && h("span", { class: "fault" }, " stopped")];
    return [title, count(items), count(filed), audits >= TELLING ? range(misfiled) : "", breakable(each.taken_for.map(([other]) => other).join(", "))];
  };
  const largestFirst = details.toSorted((a, b) => figures.get(b.class)?.items - figures.get(a.class)?.items);
  const known = [
    h("h2", {}, "Classes"),
    names.length
      ? table({ Class: "", Came: "number", Filed: "number", Misfiled: "wide", "Often taken for": "" }, largestFirst.map(cells))
      : quiet(status.items ? "There is none yet. Name a group, or answer in Review." : "There is none yet. Put the pile into the inbox."),
  ];
  const fresh = status.new.length > 0 && [h("h2", {}, "Groups without a class"), h("div", { class: "grid" }, status.new.map(groupCard))];
  fill(screen, status.start && !status.filed ? [fresh, known] : [known, fresh]);
}
