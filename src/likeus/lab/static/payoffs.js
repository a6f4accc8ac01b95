// What a move may pay: a table, or a calculator whose sums the server does.
import { send } from "./connection.js";
import { el, pause, put } from "./dom.js";

const gets = (payee) => (["You", "They"].includes(payee) ? `${payee} get` : `${payee} gets`);
const row = (...cells) => el("tr", {}, cells);
const head = (text, attributes = {}) => el("th", { scope: "col", ...attributes }, text);

function table({ table: rows, columns, down, across, payees }) {
  const named = columns && payees.length > 1;
  const cell = (paid, column) => el("td", {}, paid.map((amount, place) =>
    el("span", { class: (columns ? place : column) ? "" : "own" }, named ? `${gets(payees[place])} ${amount}` : amount)));
  const heads = columns
    ? [row(head(down, { rowspan: 2 }), head(across, { colspan: columns.length })), row(columns.map((label) => head(label)))]
    : row(head(down), payees.map((payee) => head(gets(payee))));
  return [
    el("h2", {}, payees.length > 1 ? "Points" : "Your points"),
    el("div", { class: "wide" }, el("table", { class: columns ? "" : "listed" }, el("thead", {}, heads),
      el("tbody", {}, rows.map(([label, ...cells]) => row(head(label, { scope: "row" }), cells.map(cell)))))),
  ];
}

// Where the answer is a number that must be confirmed, the calculator follows it as it is typed.
function calculator(move, controls) {
  const follows = move.control === "number", own = move.payoffs.fields.find((field) => field.own);
  const values = {}, lines = new Map(), list = el("div"), result = el("output");
  let asking = false, stale = false;

  async function suppose(key, value) {
    values[key] = value;
    stale = true;
    while (stale && !asking) {
      [stale, asking] = [false, true];
      const shown = await send("payoffs", { move: move.id, values }, () => {});
      if (shown?.fields && !stale) draw(shown);
      await pause(120);
      asking = false;
    }
  }

  function line({ key, label, labels, low, high, value }) {
    const oninput = ({ target }) => suppose(key, target.value), start = values[key] ?? value ?? "";
    const input = labels
      ? el("select", { oninput }, ["", ...labels].map((text) => el("option", { value: text, selected: text === start }, text || "Choose")))
      : el("input", { type: "text", inputmode: low < 0 ? null : "decimal", value: start, oninput });
    return el("label", { class: "line" }, el("span", {}, label, " ", el("span", { class: "quiet" })), input);
  }

  // A line that is still wanted stays in place, since someone may be typing in it.
  function draw({ fields, paid, payees }) {
    const wanted = fields.filter((field) => !(follows && field.own)).map((field) => {
      const name = JSON.stringify([field.key, field.labels]);
      if (!lines.has(name)) lines.set(name, line(field));
      lines.get(name).querySelector(".quiet").textContent = field.labels ? "" : `${field.low} to ${field.high}`;
      return lines.get(name);
    });
    for (const old of [...list.children]) if (!wanted.includes(old)) old.remove();
    wanted.forEach((one, place) => list.children[place] === one || list.insertBefore(one, list.children[place] ?? null));
    const lacking = fields.find((field) => field.value == null);
    const hint = !lacking ? "Those choices cannot go together."
      : follows && lacking.own ? "Set an answer above to see what it would pay."
      : values[lacking.key] && !lacking.labels ? `${values[lacking.key]} is not one of the choices.`
      : "Try any choices to see what they would pay.";
    put(result, paid ? paid.map((amount, place) => el("span", { class: place ? "" : "own" }, `${gets(payees[place])} ${amount}`)) : hint);
  }

  if (follows && own) controls.addEventListener("input", ({ target }) => target.type === "number" && suppose(own.key, target.value));
  draw(move.payoffs);
  return [el("h2", {}, "Points calculator ", el("span", { class: "quiet" }, "(sends no answer)")), list, result];
}

export const payoffs = (move, controls) =>
  el("section", { class: "payoffs" }, move.payoffs.table ? table(move.payoffs) : calculator(move, controls));
