// How figures and labels are written.
export const percent = (share) => `${+(100 * share).toFixed(1)}%`;
export const count = (number) => number.toLocaleString("en");
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const range = ({ estimate, low, high }) =>
  estimate === null ? "not known yet" : `${percent(estimate)} (${percent(low)} to ${percent(high)})`;

/** A class, a list of tags, or null for none of the classes. */
export function named(label) {
  if (Array.isArray(label)) return label.join(", ") || "no tags";
  return label === null ? "none of these" : String(label);
}

export const allNamed = (labels) => Object.values(labels).map(named).join(" · ");
/** A name as people search for it. */
export const plain = (name) => String(name).toLowerCase().replaceAll("_", " ").trim().replace(/\s+/g, " ");
