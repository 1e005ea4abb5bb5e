// The small parts that every screen is made of. Preact puts all text into the page as text, never as markup.
import { trouble } from "./api.js";
import { html, useLayoutEffect, useRef } from "./preact.js";
import { message, reporting } from "./state.js";

// A class's name may break after an underscore.
export const breakable = (name) => String(name).split(/(?<=_)/).map((part) => html`${part}<wbr />`);
export const Quiet = ({ children }) => html`<p class="quiet">${children}</p>`;
export const Row = ({ children }) => html`<div class="row">${children}</div>`;
export const Section = ({ title, children }) => html`<section><h2>${title}</h2>${children}</section>`;

/** The second click of a double click does nothing, since the page has moved on by then. */
export const clicked = (action) => (event) => event.detail > 1 || reporting(action)(event);
export const submitted = (action) => (event) => (event.preventDefault(), reporting(action)(event));
export const Button = ({ action, children, ...rest }) => html`<button type="button" onClick=${clicked(action)} ...${rest}>${children}</button>`;

/** `options` are pairs of a value and its text. */
export const Select = ({ title, value, options, onChoice }) => html`
  <select aria-label=${title} value=${value} onChange=${(event) => onChoice(event.target.value)}>
    ${options.map(([own, text]) => html`<option value=${own}>${text}</option>`)}
  </select>`;

/** `columns` has each one's title and class. */
export function Table({ columns, rows }) {
  const classes = Object.values(columns);
  return html`
    <table>
      <thead><tr>${Object.keys(columns).map((title, n) => html`<th class=${classes[n]}>${title}</th>`)}</tr></thead>
      <tbody>${rows.map((cells) => html`<tr>${cells.map((cell, n) => html`<td class=${classes[n]}>${cell}</td>`)}</tr>`)}</tbody>
    </table>`;
}

export function Message({ id }) {
  const [{ text, isFault }, wrong] = [message.use(), trouble.use()];
  return html`
    <div id=${id} class="message" role="status">
      ${wrong && html`<p class="fault trouble">${wrong}</p>`}
      <p class=${isFault ? "fault" : ""}>${text}</p>
    </div>`;
}

/** It covers the header, so it has a line of its own for messages. */
export function Dialog({ title, size, onClose, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    const [own, opener] = [element.current, document.activeElement];
    own.showModal();
    return () => (own.close(), opener?.focus({ preventScroll: true }));
  }, []);
  return html`
    <dialog ref=${element} class=${size} aria-label=${title} onclose=${({ target }) => target.isConnected && onClose()}>
      <${Row}><h2>${title}</h2><${Button} action=${onClose}>Close<//><//>
      <${Message} />
      ${children}
    </dialog>`;
}
