// Shows an input: what is known of it, its text or its pages, and the way to its file and its batch.
import { bytes, get } from "./api.js";
import { Cuts } from "./cuts.js";
import { Button, Quiet, Row } from "./parts.js";
import { Picture } from "./picture.js";
import { html, useState } from "./preact.js";
import { useLoaded } from "./state.js";

const ZOOM = 1.4;
const pageOf = (card, page) => bytes("page/picture", { id: card.id, page });

/** Starts to fetch it, so that an input that is held ready can be shown at once. */
export const withFirstPage = (card) => ({ ...card, firstPage: card.pages.length > 0 && pageOf(card, card.pages[0]).catch(() => null) });

async function download(card) {
  const href = URL.createObjectURL(await bytes("page/original", { id: card.id }));
  Object.assign(document.createElement("a"), { href, download: card.name.split(/[\\/]/).pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function Sound({ id }) {
  const [source] = useLoaded(async () => URL.createObjectURL(await bytes("page/original", { id })));
  return html`<audio controls src=${source} />`;
}

export function Viewer({ card, onCut = () => {} }) {
  const [[whole, setWhole], [size, setSize], [turns, setTurns], [isCutting, setCutting]] = [useState(), useState(1), useState(0), useState(false)];
  const { id, text, covering, context, error, pages, has_more: hasMore } = whole ?? card;
  const zoom = (factor) => () => setSize(Math.min(Math.max(size * factor, 0.4), 6));
  const known = Object.entries(context).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`);
  const picture = (page, n) => html`
    <${Picture} page=${page} turns=${turns} isAtOnce=${!n} load=${async () => (!n && await card.firstPage) || pageOf(card, page)} />`;
  return html`
    ${card.has_file && html`
      <${Row}>
        ${pages.length > 0 && html`
          <${Button} action=${zoom(ZOOM)}>Larger<//>
          <${Button} action=${zoom(1 / ZOOM)}>Smaller<//>
          <${Button} action=${() => setTurns((turns + 1) % 4)}>Turn<//>`}
        <${Button} action=${() => download(card)}>Original<//>
        ${card.is_batch && html`<${Button} action=${() => setCutting(true)}>Cuts<//>`}
        ${pages.length > 1 && html`<span class="quiet">${pages.length} pages</span>`}
      <//>`}
    ${error && html`<article class="unknown">It could not be read: ${error}.</article>`}
    ${known.length > 0 && html`<dl class="context">${known}</dl>`}
    ${covering && html`<article><h3 class="quiet">The mail that brought it</h3><p class="covering">${covering}</p></article>`}
    ${text ? html`<p class="text">${text}</p>` : !card.has_file && !error && html`<${Quiet}>There is no text or file to show.<//>`}
    ${hasMore && html`<${Button} action=${async () => setWhole(await get("page/card", { id, whole: true }))}>Show the whole text<//>`}
    <div class="pages" style=${{ "--zoom": `${size}` }}>${pages.map(picture)}</div>
    ${card.is_sound && html`<${Sound} id=${id} />`}
    ${isCutting && html`<${Cuts} id=${id} onClose=${() => setCutting(false)} onCut=${onCut} />`}`;
}
