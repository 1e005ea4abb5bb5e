// What the list of classes offers for one question, in which order, and what is marked in it.
import { percent, plain } from "./words.js";

const RECENT = 4;
export const NONE = { label: null, key: "0" };
/** The line that ends a choice of tags. */
export const DONE = { label: Symbol("done") };
const recent = new Map();

export function remember(field, label) {
  recent.set(field.name, [label, ...(recent.get(field.name) ?? []).filter((other) => other !== label)].slice(0, RECENT));
}

/** The lines of the list. `ticked` are the tags that are chosen so far. */
export function optionsFor(question, field, typed, ticked) {
  const likely = question.choices
    .filter(({ label }) => field.classes.includes(label))
    .map(({ label, probability }, n) => ({ label, key: n < 9 ? `${n + 1}` : null, note: probability == null ? "" : percent(probability) }));
  const others = [
    ...ticked.map((label) => ({ label })),
    ...(recent.get(field.name) ?? []).filter((label) => field.classes.includes(label)).map((label) => ({ label, note: "recent" })),
    ...field.classes.map((label) => ({ label })),
  ];
  const seen = new Set();
  const usual = [field.is_tags ? DONE : NONE, ...likely, ...others].filter(({ label }) => !seen.has(label) && seen.add(label));
  const wanted = plain(typed);
  if (!wanted) return usual;
  const found = usual.slice(1).filter(({ label }) => wanted.split(" ").every((word) => plain(label).includes(word)));
  const same = found.filter(({ label }) => plain(label) === wanted);
  const fresh = same.length ? [] : [{ label: typed.trim(), note: field.is_tags ? "a new tag" : "a new class" }];
  return [...same, ...found.filter((option) => !same.includes(option)), ...fresh].map(({ label, note }) => ({ label, note }));
}

/** The label that Enter takes until the person moves the mark. Undefined marks nothing. */
export function markFor(question, field, typed, options, hasTicked) {
  const [wanted, [{ label: first }]] = [plain(typed), options];
  // "Coffee" may be the start of "Coffee machine" or a name of its own, so the person says which.
  const isInDoubt = () => plain(first) !== wanted && wanted.split(" ").every((word) => plain(first).split(/[^\p{L}\p{N}]+/u).includes(word));
  if (wanted) return isInDoubt() ? undefined : first;
  if (field.is_tags) return hasTicked || question.suggested ? DONE.label : undefined;
  return question.suggests_none ? null : question.suggested ?? undefined;
}
