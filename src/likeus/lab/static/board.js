// A game on a grid, and the pad that moves a player on it.
import { buttons, option } from "./controls.js";
import { el, svg } from "./dom.js";

export const ARROWS = { ArrowUp: "↑", ArrowLeft: "←", " ": "•", ArrowRight: "→", ArrowDown: "↓" };

// A tap lands on the key around a button, which still takes it while the last move is on its way.
export function pad(move, answer, press) {
  const keys = move.board.keys, arrows = Object.keys(ARROWS).map((key) => keys[key]);
  return [
    el("div", { class: "pad" }, Object.entries(ARROWS).map(([key, arrow], place) =>
      el("span", { class: `key${place}`, onpointerdown: (event) => event.button || press(key) },
        option(move, keys[key] ?? "", answer, {
          disabled: !keys[key], "aria-label": keys[key] ?? "blocked",
          onclick: (event) => event.detail || press(key), // A keyboard's click has no pointer.
        }, arrow)))),
    buttons({ ...move, labels: move.labels.filter((label) => !arrows.includes(label)) }, answer),
    el("p", { class: "quiet keys" }, `Move with the arrow keys${keys[" "] ? `, or press space to ${keys[" "]}` : ""}.`),
  ];
}

export function board({ rows, columns, walls, hidden, pieces }, description) {
  const among = (cells, row, column) => cells.some(([r, c]) => r === row && c === column);
  const cells = Array.from({ length: rows * columns }, (_, place) => {
    const row = Math.floor(place / columns), column = place % columns;
    const here = pieces.filter((piece) => piece.row === row && piece.column === column);
    const kind = among(walls, row, column) ? "wall" : among(hidden, row, column) ? "fog" : "";
    return el("div", { class: `cell ${kind} ${here.length > 1 ? "shared" : ""}` },
      here.map((piece) => token(piece, piece.you ? "You" : piece.symbol)));
  });
  const kinds = new Map(pieces.filter((piece) => !piece.you).map((piece) => [piece.label, piece]));
  return el("div", { class: "field" },
    el("div", { class: "frame" },
      el("div", { class: "board", role: "img", "aria-label": description, css: { "--columns": columns } }, cells)),
    el("p", { class: "legend quiet", "aria-hidden": "true" },
      [...kinds.values()].map((piece) => el("span", {}, token(piece, piece.symbol), piece.label))));
}

function token(piece, shown) {
  if (piece.icon) {
    return svg("svg", { class: "icon", viewBox: "0 0 100 100" },
      piece.icon.map(([d, colour]) => svg("path", { d, fill: colour, stroke: colour })));
  }
  const css = piece.colour ? { "--colour": piece.colour } : {};
  return el("span", { class: `piece ${piece.colour ? "player" : ""} ${piece.you ? "you" : ""}`, css }, shown);
}
