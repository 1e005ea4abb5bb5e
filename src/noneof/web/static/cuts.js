// The pages of a scanned batch, for mending where it was cut into documents.
import { bytes, get, post } from "./api.js";
import { Button, Dialog } from "./parts.js";
import { Picture } from "./picture.js";
import { html } from "./preact.js";
import { say, useLoaded } from "./state.js";

export function Cuts({ id, onClose, onCut }) {
  const [batch, , setBatch] = useLoaded(() => get("page/batch", { id }));
  if (!batch) return null;
  const [numbers, firsts] = [Array.from({ length: batch.pages }, (_, n) => n + 1), batch.first_pages];
  const toggle = (page) => setBatch({ ...batch, first_pages: numbers.filter((each) => firsts.includes(each) !== (each === page)) });

  async function cut() {
    say("Cutting…");
    const ids = await post("page/batch", { id, first_pages: firsts }, { isLong: true });
    onClose();
    say(`The batch is now ${ids.length} document(s).`);
    await onCut();
  }

  const tile = (page) => html`
    <label>
      <input type="checkbox" checked=${firsts.includes(page)} disabled=${page === 1} onChange=${() => toggle(page)} /> Page ${page} starts a document
      <${Picture} page=${page} load=${() => bytes("page/batch/picture", { id, page })} />
    </label>`;
  return html`
    <${Dialog} title="The cuts in this batch" onClose=${onClose}>
      <${Button} class="main" action=${cut}>Cut it so<//>
      <div class="grid">${numbers.map(tile)}</div>
    <//>`;
}
