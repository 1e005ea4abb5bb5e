// A page's picture. It is fetched by script, since it needs the key, which an <img> cannot send.
import { html, useEffect } from "./preact.js";
import { useLoaded, useNearby } from "./state.js";

async function turned(blob, turns) {
  const image = await createImageBitmap(blob);
  const canvas = turns % 2 ? new OffscreenCanvas(image.height, image.width) : new OffscreenCanvas(image.width, image.height);
  const drawing = canvas.getContext("2d");
  drawing.translate(canvas.width / 2, canvas.height / 2);
  drawing.rotate((turns * Math.PI) / 2);
  drawing.drawImage(image, -image.width / 2, -image.height / 2);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
}

/** `turns` are quarter turns. */
export function Picture({ load, page, turns = 0, isAtOnce }) {
  const [element, isNear] = useNearby(isAtOnce);
  const [blob] = useLoaded(() => (isNear ? load() : undefined), [isNear]);
  const [source] = useLoaded(async () => blob && URL.createObjectURL(turns ? await turned(blob, turns) : blob), [blob, turns]);
  useEffect(() => () => URL.revokeObjectURL(source), [source]);
  return html`<img ref=${element} alt=${`Page ${page}`} src=${source} />`;
}
