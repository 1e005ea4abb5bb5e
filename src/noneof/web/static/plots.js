// The overview's two plots, by week.
import { html } from "./preact.js";
import { count, percent, range } from "./words.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [420, 230, 48, 40, 22];
// More weeks than these leave no room for their values.
const WEEKS = 8;

/** `marks` gets a week, its centre, the room for it, and the height of any value. */
function plot(description, weeks, most, format, marks, overlay) {
  const y = (value) => HEIGHT - BOTTOM - (Math.min(value, most) / most) * (HEIGHT - TOP - BOTTOM);
  const room = (WIDTH - LEFT) / Math.max(weeks.length, 4);
  const x = (n) => LEFT + room * (n + 0.5);
  const tick = (value) => html`
    <line class="axis" x1=${LEFT} x2=${WIDTH} y1=${y(value)} y2=${y(value)} />
    <text x=${LEFT - 6} y=${y(value) + 4} text-anchor="end">${format(value)}</text>`;
  const column = (week, n) => html`<text x=${x(n)} y=${HEIGHT - 6} text-anchor="middle">${week.week.slice(5)}</text>${marks(week, x(n), room, y)}`;
  return html`
    <svg viewBox=${`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label=${description}>
      ${[0, most / 2, most].map(tick)}${overlay(y)}${weeks.map(column)}
    </svg>`;
}

export function FiledByWeek({ weeks: all }) {
  const weeks = all.slice(-WEEKS);
  const description = weeks.map((week) => `${week.week}: ${week.items} came, ${week.filed} filed, ${week.pending} wait`).join(". ");
  const most = 2 * Math.ceil(Math.max(1, ...weeks.map((week) => week.items)) / 2);
  const bars = (week, x, room, y) => {
    const bar = (kind, low, high) => html`<rect class=${kind} x=${x - room / 3} width=${(2 * room) / 3} y=${y(high)} height=${y(low) - y(high)} />`;
    const settled = Math.max(week.items - week.pending + week.open_audits, week.filed);
    return html`
      ${bar("filed", 0, week.filed)}${bar("asked", week.filed, settled)}${bar("waits", settled, Math.max(week.items, settled))}
      <text class="value" x=${x} y=${y(week.items) - 5} text-anchor="middle">${count(week.items)}</text>`;
  };
  const legend = () => Object.entries({ filed: "■ filed", asked: "■ left to a person", waits: "■ waits" })
    .map(([kind, text], n) => html`<text class=${kind} x=${LEFT + [0, 70, 210][n]} y="12">${text}</text>`);
  return plot(description, weeks, most, count, bars, legend);
}

export function MisfiledByWeek({ weeks: all, cap }) {
  const weeks = all.slice(-WEEKS);
  const description = weeks.map((week) => `${week.week}: ${range(week.misfiled)}`).join(". ");
  const most = Math.min(Math.ceil(50 * Math.max(2 * cap, ...weeks.map((week) => 1.2 * (week.misfiled.estimate ?? 0)))) / 50, 1);
  const dots = ({ audits, misfiled: { estimate, low, high } }, x, _, y) => audits > 0 && html`
    <line class="filed" x1=${x} x2=${x} y1=${y(low)} y2=${y(high)} />
    ${high > most && html`<text class="filed" x=${x} y=${TOP - 4} text-anchor="middle">▲${Math.round(100 * high)}%</text>`}
    ${estimate !== null && html`
      <circle class="filed" cx=${x} cy=${y(estimate)} r="4" />
      <text class="value" x=${x + 6} y=${y(estimate) - 5}>${percent(estimate)}</text>`}`;
  const line = (y) => html`
    <line class="cap" x1=${LEFT} x2=${WIDTH} y1=${y(cap)} y2=${y(cap)} />
    <text class="cap" x=${WIDTH} y="12" text-anchor="end">- - the cap</text>
    <text x=${LEFT} y="12">The estimate and its range. ▲ goes higher.</text>`;
  return plot(description, weeks, most, percent, dots, line);
}
