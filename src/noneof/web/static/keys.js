// Which keys are the page's to handle.
import { useEvent } from "./state.js";

/** Keys that are meant for the browser, another field or a button that was reached by Tab are left alone. */
function isShortcut(event) {
  const { target, key } = event;
  const isField = target.matches("input:not([role=combobox], [type=checkbox]), select, textarea, audio");
  const pressesIt = key === " "
    ? target.matches("button, [type=checkbox]")
    : key === "Enter" && target.matches("a, button") && target.matches(":focus-visible:not([data-clicked])");
  const isModified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  return !(isModified || event.isComposing || isField || pressesIt);
}

/** Hears the keys wherever the focus is, unless a dialog covers the element. */
export function useKeys(element, press) {
  useEvent(document, "keydown", (event) => {
    const topmost = [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;
    if (element.current.closest("dialog") === topmost && isShortcut(event)) press(event);
  });
}

document.addEventListener("pointerdown", ({ target }) => target.closest("a, button")?.setAttribute("data-clicked", ""));
document.addEventListener("focusout", ({ target }) => target.removeAttribute("data-clicked"));
