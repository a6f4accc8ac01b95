// The ways to answer. Each takes a move and a function that sends one of its labels.
import { el } from "./dom.js";

export function option(move, label, answer, attributes = {}, shown = label) {
  const own = { type: "button", class: "option", "data-label": label, "aria-pressed": String(move.choice === label) };
  return el("button", { ...own, onclick: () => answer(label), ...attributes }, shown);
}

export function buttons(move, answer) {
  const shown = (label) => move.words?.[label] ?? label;
  const short = move.labels.length <= 3 && move.labels.every((label) => shown(label).length < 16);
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
    field.dispatchEvent(new Event("input", { bubbles: true }));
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

// A text that is too long is kept whole, for its writer to shorten.
export function writing(attributes, longest, written) {
  const field = el("textarea", attributes, written), count = el("span", { class: "count", "aria-live": "polite" });
  function follow() {
    const over = [...field.value.trim()].length - longest;
    const plural = Math.abs(over) === 1 ? "" : "s";
    const fault = over > 0 ? `This is ${over.toLocaleString("en")} character${plural} too long. Please shorten it.` : "";
    field.setCustomValidity(fault);
    count.className = fault ? "count problem" : "count quiet";
    count.textContent = fault || (over > -200 ? `${Math.abs(over)} character${plural} left` : "");
  }
  field.addEventListener("input", follow);
  follow();
  return [field, count];
}

function text(move, answer) {
  const draft = `draft-${move.id}`;
  const send = (event) => {
    event.preventDefault();
    if (field.value.trim() && field.reportValidity()) answer(field.value);
  };
  const [field, count] = writing({
    rows: 3, "aria-label": "Your answer", placeholder: "Write in your own words",
    oninput: () => sessionStorage.setItem(draft, field.value),
    onkeydown: (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event),
  }, move.longest, sessionStorage.getItem(draft));
  return [el("form", { class: "entry", onsubmit: send }, field, el("button", { class: "primary" }, "Send")), count];
}

export const control = (move, answer) => ({ buttons, scale, number, text })[move.control](move, answer);
