// Shows an input: its text or its pages, and the way to its file and its batch.
import { bytes, get, post } from "./api.js";
import { button, dialog, fill, h, quiet, reporting, row, say } from "./dom.js";

const ZOOM = 1.4;
const loads = new WeakMap();
const nearby = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) load(target);
}, { rootMargin: "600px" });

function load(element) {
  const action = loads.get(element);
  nearby.unobserve(element);
  loads.delete(element);
  action?.();
}

/** Runs `action` once the element is about to be seen. */
function lazy(element, action) {
  loads.set(element, reporting(action));
  nearby.observe(element);
  return element;
}

function showBlob(image, blob) {
  image.onload = () => URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
}

// A picture needs the key, which an <img> cannot send.
function picture(path, query) {
  const image = h("img", { alt: `Page ${query.page}` });
  return lazy(image, async () => showBlob(image, await bytes(path, query)));
}

function turn(image) {
  const canvas = h("canvas", { width: image.naturalHeight, height: image.naturalWidth });
  const drawing = canvas.getContext("2d");
  drawing.setTransform(0, 1, -1, 0, canvas.width, 0);
  drawing.drawImage(image, 0, 0);
  canvas.toBlob((blob) => showBlob(image, blob), "image/jpeg", 0.95);
}

async function download(card) {
  const href = URL.createObjectURL(await bytes("page/original", { id: card.id }));
  h("a", { href, download: card.name.split(/[\\/]/).pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

async function showCuts(card, onCut) {
  const batch = await get("page/batch", { id: card.id });
  const numbers = Array.from({ length: batch.pages }, (_, n) => n + 1);
  const boxes = numbers.map((page) => h("input", { type: "checkbox", checked: batch.first_pages.includes(page), disabled: page === 1 }));
  const tile = (page) => h("label", {}, boxes[page - 1], ` Page ${page} starts a document`, picture("page/batch/picture", { id: card.id, page }));
  const open = dialog("The cuts in this batch", [
    button("Cut it so", async () => {
      say("Cutting…");
      const ids = await post("page/batch", { id: card.id, first_pages: numbers.filter((page) => boxes[page - 1].checked) });
      open.close();
      say(`The batch is now ${ids.length} document(s).`);
      await onCut();
    }, { class: "main" }),
    h("div", { class: "grid" }, numbers.map(tile)),
  ]);
}

/** The first page is fetched at once, so an input that is made ahead of time is ready when it is shown. */
export function viewer(card, onCut = () => {}) {
  const { id } = card;
  const text = h("p", { class: "text" }, card.text);
  const images = card.pages.map((page) => picture("page/picture", { id, page }));
  const pages = h("div", { class: "pages" }, images);
  const sound = card.is_sound && h("audio", { controls: true });
  let size = 1;
  const zoom = (factor) => () => pages.style.setProperty("--zoom", (size = Math.min(Math.max(size * factor, 0.4), 6)));
  if (images.length) load(images[0]);
  if (sound) lazy(sound, async () => (sound.src = URL.createObjectURL(await bytes("page/original", { id }))));
  const more = card.has_more && button("Show the whole text", async () => {
    text.textContent = (await get("page/card", { id, whole: true })).text;
    more.remove();
  });
  return h("div", {},
    card.has_file && row(
      images.length > 0 && [
        button("Larger", zoom(ZOOM)),
        button("Smaller", zoom(1 / ZOOM)),
        button("Turn", () => images.filter((image) => image.naturalWidth).forEach(turn)),
      ],
      button("Original", () => download(card)),
      card.is_batch && button("Cuts", () => showCuts(card, onCut)),
      images.length > 1 && h("span", { class: "quiet" }, `${images.length} pages`),
    ),
    card.text ? text : !card.has_file && quiet("There is no text or file to show."),
    more, pages, sound,
  );
}

/** A group's members, each of which can be opened or left out. */
export function grid(ids, onChange) {
  const boxes = ids.map(() => h("input", { type: "checkbox", checked: true, onchange: onChange }));
  const tile = (id, n) => {
    const content = h("div", {}, quiet("…"));
    return lazy(h("div", {}, h("label", {}, boxes[n], " Belongs"), content), async () => {
      const card = await get("page/card", { id });
      fill(content,
        card.pages.length ? picture("page/picture", { id, page: card.pages[0], small: true }) : h("p", {}, card.text?.slice(0, 240)),
        button(card.has_file ? card.name : "Open", () => dialog(card.name, viewer(card)), { class: "link" }),
      );
    });
  };
  return { element: h("div", { class: "grid" }, ids.map(tile)), chosen: () => ids.filter((_, n) => boxes[n].checked) };
}
