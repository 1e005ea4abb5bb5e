// The overview's two plots, by week.
import { count, h, percent, range } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [420, 220, 48, 26, 22];

/** `marks` gets a week, its centre, the room for it, and the height of any value. */
function plot(description, weeks, most, format, marks, overlay) {
  const y = (value) => HEIGHT - BOTTOM - (Math.min(value, most) / most) * (HEIGHT - TOP - BOTTOM);
  const room = (WIDTH - LEFT) / Math.max(weeks.length, 4);
  const x = (n) => LEFT + room * (n + 0.5);
  const tick = (value) => [
    h("line", { class: "axis", x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    h("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ];
  return h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description },
    [0, most / 2, most].map(tick),
    weeks.map((week, n) => [h("text", { x: x(n), y: HEIGHT - 6, "text-anchor": "middle" }, week.week.slice(5)), ...marks(week, x(n), room, y)]),
    overlay(y),
  );
}

export function filedByWeek(weeks) {
  const description = weeks.map((week) => `${week.week}: ${week.items} came, ${week.filed} filed, ${week.pending} wait`).join(". ");
  const most = 2 * Math.ceil(Math.max(...weeks.map((week) => week.items)) / 2);
  const bars = (week, x, room, y) => {
    const bar = (kind, low, high) => h("rect", { class: kind, x: x - room / 3, width: (2 * room) / 3, y: y(high), height: y(low) - y(high) });
    const settled = Math.max(week.items - week.pending + week.open_audits, week.filed);
    return [bar("filed", 0, week.filed), bar("asked", week.filed, settled), bar("waits", settled, Math.max(week.items, settled))];
  };
  const legend = () => Object.entries({ filed: "■ filed", asked: "■ left to a person", waits: "■ waits" })
    .map(([kind, text], n) => h("text", { class: kind, x: LEFT + [0, 70, 210][n], y: 12 }, text));
  return plot(description, weeks, most, count, bars, legend);
}

export function misfiledByWeek(weeks, cap) {
  const description = weeks.map((week) => `${week.week}: ${range(week.misfiled)}`).join(". ");
  const most = Math.min(Math.max(2 * cap, ...weeks.map((week) => 1.2 * (week.misfiled.estimate ?? 0))), 1);
  const dots = ({ audits, misfiled }, x, _, y) => audits ? [
    h("line", { class: "filed", x1: x, x2: x, y1: y(misfiled.low), y2: y(misfiled.high) }),
    ...(misfiled.estimate === null ? [] : [h("circle", { class: "filed", cx: x, cy: y(misfiled.estimate), r: 4 })]),
  ] : [];
  const line = (y) => [
    h("line", { class: "cap", x1: LEFT, x2: WIDTH, y1: y(cap), y2: y(cap) }),
    h("text", { class: "cap", x: WIDTH, y: y(cap) - 5, "text-anchor": "end" }, "the cap"),
    h("text", { x: LEFT, y: 12 }, "The estimate, and the range that the spot checks leave open"),
  ];
  return plot(description, weeks, most, percent, dots, line);
}
