// What outlasts a screen, and the hooks by which a screen loads things and listens.
import { useEffect, useLayoutEffect, useRef, useState } from "./preact.js";

/** A value that anything may set. A component that calls `use` is drawn again when it changes. */
export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener({}));
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => (listeners.add(redraw), () => listeners.delete(redraw)), []);
      return value;
    },
  };
}

export const message = store({ text: "" });
export const say = (text, isFault = false) => message.set({ text, isFault });

/** The action, with its failure told to the person. */
export function reporting(action) {
  return async (...given) => {
    try {
      return await action(...given);
    } catch (error) {
      say(error.message, true);
    }
  };
}

/** What `load` gave last, and a way to load it again. A reply that was overtaken is dropped. */
export function useLoaded(load, inputs = []) {
  const [[value, setValue], latest] = [useState(), useRef(0)];
  const reload = reporting(async () => {
    const request = ++latest.current;
    const loaded = await load();
    if (request === latest.current) setValue(loaded);
  });
  useEffect(() => void reload(), inputs);
  return [value, reload, setValue];
}

export function useEvent(target, name, listener) {
  useLayoutEffect(() => {
    target.addEventListener(name, listener);
    return () => target.removeEventListener(name, listener);
  });
}

/** A ref for an element, and whether that has been in view, or nearly. */
export function useNearby(isAtOnce = false) {
  const [element, [isNear, setNear]] = [useRef(), useState(isAtOnce)];
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((each) => each.isIntersecting) && setNear(true), { rootMargin: "600px" });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, isNear];
}
