// Text only ever enters a page as a text node, so nothing that anyone wrote can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "css") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const put = (element, ...children) => element.replaceChildren(...present(children));

export const byId = (id) => document.getElementById(id);

export function say(message) {
  byId("alert").textContent = message ?? "";
  byId("alert").hidden = !message;
}

export const paragraphs = (text) =>
  (text ?? "").split(/\n\s*\n/).filter((part) => part.trim()).map((part) => el("p", {}, part.trim()));

export const amount = (number) => number.toLocaleString("en", { maximumFractionDigits: 2 });

export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export const bubbles = (chat) =>
  chat.map(({ question, answer }) => [
    el("p", { class: "bubble asked" }, question),
    answer != null && el("p", { class: "bubble said" }, answer || "(skipped)"),
  ]);

export function confirmed(dialog, value) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((settle) =>
    dialog.addEventListener("close", () => settle(dialog.returnValue === value), { once: true }));
}
