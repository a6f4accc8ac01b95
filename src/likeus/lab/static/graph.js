// A belief graph, drawn where the server's layout puts its boxes and arrows.
import { el, svg } from "./dom.js";

const MARGIN = 6, SMALLEST_SCALE = 0.8;
const COLOURS = { raises: "#1f5aa6", lowers: "#c4510a", "does not move": "#9aa5b5", "may move": "#9aa5b5" };
// A weight of 0 is also what a reason gets when its side could not be read.
const inDoubt = (edge) => !edge.weight && edge.confidence < 0.5;
const effect = (edge) => (edge.weight < 0 ? "lowers" : edge.weight > 0 ? "raises" : inDoubt(edge) ? "may move" : "does not move");

const node = ({ name, ...box }) =>
  svg("g", { class: "node" }, svg("rect", { ...box, rx: 6 }),
    svg("foreignObject", box, el("div", { title: name }, el("span", {}, name))));

function arrow(edge, { curve, tip }) {
  const [start, ...controls] = curve, [x, y] = curve.at(-1), colour = COLOURS[effect(edge)];
  const across = 0.45 * (tip[1] - y), down = 0.45 * (x - tip[0]);
  return svg("g", { class: "arrow" }, svg("title", {}, edge.quote),
    svg("path", {
      d: `M${start} C${controls.join(" ")}`, fill: "none", stroke: colour,
      "stroke-width": 1 + 2.5 * Math.min(1, Math.abs(edge.weight)), "stroke-dasharray": edge.weight < 0 ? "7 4" : inDoubt(edge) && "2 3",
    }),
    svg("polygon", { points: [tip, [x + across, y + down], [x - across, y - down]].join(" "), fill: colour }));
}

function picture(edges, { boxes, arrows, ...size }) {
  const width = size.width + 2 * MARGIN, height = size.height + 2 * MARGIN;
  return el("div", { class: "scroll" },
    svg("svg", {
      viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, width, css: { "min-width": `${SMALLEST_SCALE * width}px` },
      role: "img", "aria-label": "The belief graph, listed below",
    }, boxes.map(node), edges.map((edge, number) => arrow(edge, arrows[number]))));
}

export function graph({ edges, layout, error }) {
  if (!edges.length) return el("p", { class: "quiet" }, "No reasons have been found yet.");
  return [
    layout ? picture(edges, layout) : el("p", {}, `The graph cannot be drawn. ${error}`),
    el("p", { class: "quiet" }, "Blue raises, dashed orange lowers, grey has no effect, dotted grey has a side that could not be read, and thicker is stronger. A program drew this from the person's words, so check it against the quotes."),
    el("ul", { class: "quotes" }, edges.map((edge) => el("li", {},
      el("b", {}, edge.source), ` ${effect(edge)} `, el("b", {}, edge.target), inDoubt(edge) ? " (side unknown)" : ` (${edge.weight.toFixed(2)})`,
      edge.quote && edge.quote.replace(/\W+$/, "") !== edge.source && el("q", {}, edge.quote)))),
  ];
}
