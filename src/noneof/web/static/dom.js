// Whatever comes from a user or the server reaches the page as text, never as markup.
const SVG = ["svg", "rect", "line", "circle", "text"];

/** h("p", { class: "quiet", onclick }, "text", child). Children that are false or null are left out. */
export function h(tag, attributes = {}, ...children) {
  const made = SVG.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    // As a property, a handler that returns false would cancel the event.
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
  }
  return fill(made, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export const percent = (share) => `${+(100 * share).toFixed(1)}%`;
export const count = (number) => number.toLocaleString("en");
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
// A class's name may break after an underscore.
export const breakable = (name) => String(name).split(/(?<=_)/).map((part) => [part, h("wbr")]);
export const quiet = (...children) => h("p", { class: "quiet" }, ...children);
export const row = (...children) => h("div", { class: "row" }, ...children);
export const range = ({ estimate, low, high }) =>
  estimate === null ? "not known yet" : `${percent(estimate)} (${percent(low)} to ${percent(high)})`;

/** An open dialog covers the header, so it has a line of its own for this. */
export function say(text, isFault = false) {
  for (const line of document.querySelectorAll("#message, dialog [role=status]")) {
    Object.assign(line, { textContent: text, className: isFault ? "fault" : "" });
  }
}

export function reporting(action) {
  return async (...given) => {
    try {
      return await action(...given);
    } catch (error) {
      say(error.message, true);
    }
  };
}

/** The second click of a double click does nothing, since the page has moved on by then. */
export const clicked = (action) => (event) => event.detail > 1 || reporting(action)(event);
export const button = (content, action, attributes = {}) =>
  h("button", { type: "button", onclick: clicked(action), ...attributes }, content);

/** `columns` has each one's title and class. */
export function table(columns, rows) {
  const classes = Object.values(columns);
  return h("table", {},
    h("thead", {}, h("tr", {}, Object.keys(columns).map((title, n) => h("th", { class: classes[n] }, title)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, n) => h("td", { class: classes[n] }, cell))))),
  );
}

export function dialog(title, content, size = "") {
  const made = h("dialog", { class: size, "aria-label": title, onclose: () => made.remove() },
    row(h("h2", {}, title), button("Close", () => made.close())),
    h("p", { role: "status" }),
    content,
  );
  document.body.append(made);
  made.showModal();
  return made;
}
