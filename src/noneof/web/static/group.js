// Items that one answer could settle together. Each can be opened, or left out.
import { bytes, get } from "./api.js";
import { Button, Dialog, Quiet } from "./parts.js";
import { Picture } from "./picture.js";
import { html, useState } from "./preact.js";
import { useLoaded, useNearby } from "./state.js";
import { Viewer } from "./viewer.js";

const EXCERPT = 240;

function Member({ id, belongs, toggle }) {
  const [[element, isNear], [isOpen, setOpen]] = [useNearby(), useState(false)];
  const [card] = useLoaded(() => (isNear ? get("page/card", { id }) : undefined), [isNear]);
  const page = card?.pages[0];
  return html`
    <div ref=${element}>
      <label><input type="checkbox" checked=${belongs} onChange=${toggle} /> Belongs</label>
      ${!card ? html`<${Quiet}>…<//>` : html`
        ${page ? html`<${Picture} page=${page} load=${() => bytes("page/picture", { id, page, small: true })} />` : html`<p>${card.text?.slice(0, EXCERPT)}</p>`}
        <${Button} class="link" action=${() => setOpen(true)}>${card.has_file ? card.name : "Open"}<//>`}
      ${isOpen && html`<${Dialog} title=${card.name} onClose=${() => setOpen(false)}><${Viewer} card=${card} /><//>`}
    </div>`;
}

export function Group({ ids, leftOut, onChange }) {
  const toggle = (id) => onChange(leftOut.includes(id) ? leftOut.filter((other) => other !== id) : [...leftOut, id]);
  const member = (id) => html`<${Member} key=${id} id=${id} belongs=${!leftOut.includes(id)} toggle=${() => toggle(id)} />`;
  return html`<div class="grid">${ids.map(member)}</div>`;
}
