// Questions with several rows. One form takes all their answers, and `send` gets them by item.
import { writing } from "./controls.js";
import { el } from "./dom.js";

const words = (move, label) => move.words?.[label] ?? label;

function form(move, send, fields, read, problem = () => "") {
  const told = el("p", { class: "problem", role: "alert" });
  function submit(event) {
    event.preventDefault();
    const answers = move.rows.map((row, place) => read(new FormData(event.target), place));
    if (!(told.textContent = problem(answers))) send(new Map(move.rows.map((row, place) => [row.item, answers[place]])));
  }
  return el("form", { class: "rows", onsubmit: submit, oninput: () => (told.textContent = "") }, fields, told,
    el("div", { class: "actions" }, el("button", { class: "primary" }, "Continue")));
}

const entered = (data, place) => data.get(`row${place}`) ?? "";

const labelled = (move, send, field, problem, kind = "") => form(move, send,
  move.rows.map((row, place) => el("label", { class: `line ${kind}` }, el("span", {}, row.text), field(`row${place}`))),
  entered, problem);

const listed = (move, name) => el("select", { name, required: !move.optional },
  el("option", { value: "" }, "Choose"), move.labels.map((label) => el("option", { value: label }, words(move, label))));

function scale(move, send) {
  const heading = (label) => [words(move, label), move.anchors[label]].filter(Boolean).join(" ");
  return form(move, send, el("div", { class: "matrix", css: { "--points": move.labels.length } },
    el("div", { class: "heads quiet", "aria-hidden": "true" }, el("span"), move.labels.map((label) => el("span", {}, heading(label)))),
    move.rows.map((row, place) => el("div", { role: "radiogroup", "aria-label": row.text },
      el("span", {}, row.text),
      move.labels.map((label) => el("label", {},
        el("input", { type: "radio", name: `row${place}`, value: label, required: !move.optional, "aria-label": heading(label) }),
        el("span", { "aria-hidden": "true" }, heading(label))))))), entered);
}

function sliders(move, send) {
  const values = move.labels.map(Number);
  const ends = Object.entries(move.anchors).sort(([a], [b]) => a - b).map(([point, text]) => `${point}: ${text}`);
  const slider = (name) => {
    const follow = () => {
      const place = field.value === "" ? -1 : values.indexOf(Number(field.value));
      field.setCustomValidity(place < 0 && field.value ? `Please enter one of ${move.labels.slice(0, 3).join(", ")}, …` : "");
      range.classList.toggle("untouched", place < 0);
      if (place >= 0) range.value = place;
    };
    const take = () => ((field.value = move.labels[range.value]), follow());
    const field = el("input", { type: "number", step: "any", name, required: !move.optional, oninput: follow });
    const range = el("input", {
      type: "range", class: "untouched", min: 0, max: values.length - 1, tabindex: -1, "aria-hidden": "true", oninput: take, onclick: take,
    });
    return el("span", { class: "slide" }, field, el("span", {}, range,
      el("span", { class: "ends quiet" }, (ends.length ? ends : [values[0], values.at(-1)]).map((end) => el("span", {}, end)))));
  };
  return labelled(move, send, slider, undefined, "stacked");
}

function multiple(move, send) {
  function tick({ target }) {
    for (const box of target.form.querySelectorAll("input:checked")) {
      if (target.checked && box !== target && (box.dataset.alone || target.dataset.alone)) box.checked = false;
    }
  }
  const boxes = move.rows.map((row, place) => el("label", { class: "box" },
    el("input", { type: "checkbox", name: `row${place}`, "data-alone": row.exclusive && "yes", onchange: tick }), row.text));
  return form(move, send, boxes, (data, place) => (data.has(`row${place}`) ? "1" : "0"), (answers) => {
    const count = answers.filter((answer) => answer === "1").length;
    return count < move.least ? `Please choose at least ${move.least}.` : count > move.most ? `Please choose at most ${move.most}.` : "";
  });
}

const rank = (move, send) => [
  el("p", { class: "quiet" }, "Give each a different rank. 1 is the top."),
  labelled({ ...move, optional: false }, send, (name) => listed({ ...move, optional: false }, name),
    (answers) => (new Set(answers).size < answers.length ? "Please use each rank once." : "")),
];

function sum(move, send) {
  const add = (numbers) => numbers.reduce((total, number) => total + Number(number), 0);
  const told = el("p", { class: "quiet tally", "aria-live": "polite" }, `Total: 0 of ${move.total}`);
  const count = ({ target }) => (told.textContent = `Total: ${add([...new FormData(target.form).values()])} of ${move.total}`);
  const fields = move.rows.map((row, place) => el("label", { class: "line" }, el("span", {}, row.text),
    el("input", { type: "number", name: `row${place}`, min: 0, max: move.total, placeholder: 0, oninput: count })));
  return form(move, send, [fields, told], (data, place) => entered(data, place) || "0",
    (answers) => (add(answers) === move.total ? "" : `Please make them add up to ${move.total}.`));
}

const amount = (move, name) =>
  el("input", { type: "number", step: "any", name, min: move.labels[0], max: move.labels.at(-1), required: !move.optional });
const dropdown = (move, send) => labelled(move, send, (name) => listed(move, name));

const FORMS = {
  scale, multiple, rank, sum, dropdown, buttons: dropdown, number: sliders,
  amount: (move, send) => labelled(move, send, (name) => amount(move, name)),
  essay: (move, send) => labelled(move, send, (name) =>
    writing({ name, rows: move.rows.length > 1 ? 1 : 5, required: !move.optional }, move.longest), undefined, "stacked"),
};

export const hasForm = (move) => Boolean(move.rows) || ["essay", "amount", "dropdown"].includes(move.control);

export const surveyForm = (move, send) =>
  FORMS[move.control]({ ...move, rows: move.rows ?? [{ item: move.item, text: "Your answer" }] }, send);
