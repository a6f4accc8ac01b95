// The ways to answer. Each takes a move and a function that sends one of its labels.
import { el, svg } from "./dom.js";

const ARROWS = { ArrowUp: "↑", ArrowLeft: "←", " ": "•", ArrowRight: "→", ArrowDown: "↓" };

// The second click of a double click would land on the next question.
export const once = (action) => (event) => event.detail > 1 || action();

function option(move, label, answer, attributes = {}, shown = label) {
  const own = { type: "button", class: "option", "data-label": label, "aria-pressed": String(move.choice === label) };
  return el("button", { ...own, onclick: once(() => answer(label)), ...attributes }, shown);
}

function buttons(move, answer) {
  const shown = (label) => move.words?.[label] ?? label;
  const short = move.labels.length <= 3 && move.labels.every((label) => shown(label).length < 14);
  return el("div", { class: short ? "options beside" : "options" },
    move.labels.map((label) => option(move, label, answer, {}, shown(label))));
}

function scale(move, answer) {
  const words = move.labels.map((label) => move.anchors[label]);
  if (words.slice(1, -1).some(Boolean)) {
    return el("div", { class: "options" }, move.labels.map((label, place) =>
      option(move, label, answer, { class: "option worded" }, [el("b", {}, label), words[place]])));
  }
  return [
    el("div", { class: move.labels.length > 7 ? "scale long" : "scale" }, move.labels.map((label, place) =>
      option(move, label, answer, { "aria-label": words[place] && `${label}, ${words[place]}` }))),
    words.some(Boolean) && el("div", { class: "ends quiet", "aria-hidden": "true" },
      el("span", {}, words[0]), el("span", {}, words.at(-1))),
  ];
}

// Nothing is selected at first, so that no starting value anchors the answer.
function number(move, answer) {
  const values = move.labels.map(Number), low = move.labels[0], high = move.labels.at(-1);
  const field = el("input", {
    type: "number", step: "any", min: low, max: high, required: true, value: move.choice,
    inputmode: values[0] < 0 ? null : "decimal", "aria-label": `Your answer, from ${low} to ${high}`,
    oninput: follow,
  });
  const slider = el("input", {
    type: "range", class: "untouched", min: 0, max: values.length - 1, tabindex: -1, "aria-hidden": "true",
    oninput: take, onclick: take,
  });
  function take() {
    field.value = move.labels[slider.value];
    follow();
  }
  function follow() {
    const place = field.value === "" ? -1 : values.indexOf(Number(field.value));
    const hint = `Please enter one of ${move.labels.slice(0, 3).join(", ")}, … ${high}.`;
    field.setCustomValidity(place < 0 ? hint : "");
    slider.classList.toggle("untouched", place < 0);
    if (place >= 0) slider.value = place;
  }
  function submit(event) {
    event.preventDefault();
    answer(move.labels[values.indexOf(Number(field.value))]);
  }
  follow();
  return el("form", { onsubmit: submit },
    slider,
    el("div", { class: "ends quiet" }, [...new Set([low, ...Object.keys(move.anchors), high])].sort((a, b) => a - b).map((end) =>
      el("span", {}, move.anchors[end] ? `${end}: ${move.anchors[end]}` : end))),
    el("div", { class: "entry" }, field, el("button", { class: "primary" }, "Confirm")));
}

function text(move, answer) {
  const draft = `draft-${move.id}`;
  const send = (event) => {
    event.preventDefault();
    if (field.value.trim()) answer(field.value);
  };
  const field = el("textarea", {
    rows: 3, maxlength: move.longest, "aria-label": "Your answer", placeholder: "Write in your own words",
    oninput: () => sessionStorage.setItem(draft, field.value),
    onkeydown: (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event),
  }, sessionStorage.getItem(draft));
  return el("form", { class: "entry", onsubmit: send }, field, el("button", { class: "primary" }, "Send"));
}

function pad(move, answer) {
  const keys = move.board.keys, arrows = Object.keys(ARROWS).map((key) => keys[key]);
  return [
    el("div", { class: "pad" }, Object.entries(ARROWS).map(([key, arrow], place) =>
      option(move, keys[key] ?? "", answer, {
        class: `option key${place}`, disabled: !keys[key], "aria-label": keys[key] ?? "blocked",
        onclick: () => answer(keys[key]), // Two quick taps are two steps.
      }, arrow))),
    buttons({ ...move, labels: move.labels.filter((label) => !arrows.includes(label)) }, answer),
    el("p", { class: "quiet keys" }, `Move with the arrow keys${keys[" "] ? `, or press space to ${keys[" "]}` : ""}.`),
  ];
}

export function control(move, answer) {
  return (move.board ? pad : { buttons, scale, number, text }[move.control])(move, answer);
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
    el("div", { class: "board", role: "img", "aria-label": description, css: { "--columns": columns } }, cells),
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
