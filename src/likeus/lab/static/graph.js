// A belief graph, with causes to the left of what they act on.
import { el, svg } from "./dom.js";

const WIDTH = 170, HEIGHT = 46, ACROSS = 250, DOWN = 60, LINE = 24;
const COLOURS = { raises: "#1f5aa6", lowers: "#c4510a", "does not move": "#9aa5b5" };
const effect = (edge) => (edge.weight < 0 ? "lowers" : edge.weight > 0 ? "raises" : "does not move");

function layout(edges) {
  const depth = new Map(edges.flatMap(({ source, target }) => [[target, 0], [source, 0]]));
  // A fixed number of passes, since people's reasons can run in circles.
  for (let pass = 0; pass < 4; pass++) {
    for (const { source, target } of edges) {
      depth.set(source, Math.min(4, Math.max(depth.get(source), depth.get(target) + 1)));
    }
  }
  const levels = [...new Set(depth.values())].sort((a, b) => b - a);
  const columns = levels.map((level) => [...depth.keys()].filter((name) => depth.get(name) === level));
  const tallest = Math.max(...columns.map((names) => names.length));
  const places = new Map(columns.flatMap((names, column) => names.map((name, row) =>
    [name, { x: column * ACROSS, y: (row + (tallest - names.length) / 2) * DOWN, last: column === levels.length - 1 }])));
  return { places, width: (levels.length - 1) * ACROSS + WIDTH, height: (tallest - 1) * DOWN + HEIGHT };
}

function lines(name) {
  if (name.length <= LINE) return [name];
  const space = name.lastIndexOf(" ", LINE), cut = space > 0 ? space : LINE, rest = name.slice(cut).trim();
  return [name.slice(0, cut), rest.length > LINE ? `${rest.slice(0, LINE - 1)}…` : rest];
}

function node(name, { x, y, last }) {
  const shown = lines(name);
  return svg("g", { class: last ? "node last" : "node" }, svg("title", {}, name),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 9 }),
    shown.map((line, row) =>
      svg("text", { x: x + WIDTH / 2, y: y + HEIGHT / 2 + 4 + 15 * (row - (shown.length - 1) / 2) }, line)));
}

function arrow(edge, places, edges) {
  const from = places.get(edge.source), to = places.get(edge.target);
  const arriving = edges.filter((other) => other.target === edge.target)
    .sort((a, b) => places.get(a.source).y - places.get(b.source).y);
  const [x1, y1, x2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 7];
  const y2 = to.y + (HEIGHT * (arriving.indexOf(edge) + 0.5)) / arriving.length, bend = (x1 + x2) / 2;
  const colour = COLOURS[effect(edge)];
  return svg("g", {}, svg("title", {}, edge.quote),
    svg("path", {
      d: `M${x1},${y1} C${bend},${y1} ${bend},${y2} ${x2},${y2}`, fill: "none", stroke: colour,
      "stroke-width": 1 + 3 * Math.min(1, Math.abs(edge.weight)), "stroke-dasharray": edge.weight < 0 && "7 4",
    }),
    svg("path", { d: `M${x2 - 1},${y2 - 4.5} l8,4.5 l-8,4.5 z`, fill: colour }));
}

export function graph(edges) {
  if (!edges.length) return el("p", { class: "quiet" }, "No reasons have been found yet.");
  const { places, width, height } = layout(edges);
  return [
    svg("svg", { viewBox: `-2 -2 ${width + 4} ${height + 4}`, width: width + 4, role: "img", "aria-label": "The belief graph, listed below" },
      edges.map((edge) => arrow(edge, places, edges)), [...places].map(([name, place]) => node(name, place))),
    el("p", { class: "quiet" }, "Blue raises, dashed orange lowers, grey has no effect, and thicker is stronger. A program drew this from the person's words, so check it against the quotes."),
    el("ul", { class: "quotes" }, edges.map((edge) => el("li", {},
      el("b", {}, edge.source), ` ${effect(edge)} `, el("b", {}, edge.target), ` (${edge.weight.toFixed(2)})`,
      edge.quote && el("q", {}, edge.quote)))),
  ];
}
