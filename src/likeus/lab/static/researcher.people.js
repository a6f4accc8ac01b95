// The table of participants. A row stays where it is, and newcomers go to the end.
import { amount, byId, el, put } from "./dom.js";

export const GROUPS = { finished: "finished", active: "going", waiting: "going", "timed out": "going", idle: "dropped", left: "dropped", "lost place": "dropped" };
const PAGE = 200, LONGEST_NUMBER = 4;
const rows = new Map();
let listed = PAGE;

// Codes are random, and so are many identifiers: a few characters would match them by chance.
function matches(person, sought) {
  const identifier = person.identifier?.toLowerCase() ?? "";
  if ([String(person.person), identifier, person.code?.toLowerCase()].includes(sought)) return true;
  return !(/^\d+$/.test(sought) && sought.length <= LONGEST_NUMBER) && identifier.includes(sought);
}

function lastSeen(person, now) {
  if (person.present) return "now";
  const minutes = Math.max(1, Math.round((now - Date.parse(person.last_seen) / 1000) / 60));
  if (minutes < 60) return `${minutes} min ago`;
  return new Date(person.last_seen).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
}

const texts = (person, now) => [
  person.person, person.identifier, person.condition,
  `${person.part}. ${person.task}${person.role ? ` (${person.role})` : ""}`,
  person.status + (person.missed_deadline && person.status !== "timed out" ? "*" : ""),
  lastSeen(person, now), person.answers, person.points == null ? "" : amount(person.points), person.minutes, person.code,
].map((text) => String(text ?? ""));

function row(person, now, erase) {
  const shown = texts(person, now);
  if (!rows.has(person.person)) {
    rows.set(person.person, el("tr", {}, shown.map(() => el("td", {}, el("span"))),
      el("td", {}, el("button", { class: "link", "aria-label": `Delete participant ${person.person}`, onclick: () => erase(person) }, "Delete"))));
  }
  const made = rows.get(person.person), cells = made.querySelectorAll("span");
  // Writing only what has changed keeps the reader's focus and selection.
  shown.forEach((text, column) => {
    if (cells[column].textContent !== text) cells[column].textContent = cells[column].title = text;
  });
  cells[4].className = `chip ${GROUPS[person.status]}`;
  return made;
}

export function drawPeople(study, erase) {
  const sought = byId("search").value.trim().toLowerCase(), body = byId("people").querySelector("tbody");
  const found = study.people.filter((person) => !sought || matches(person, sought));
  const wanted = new Set(found.slice(0, listed).map((person) => row(person, study.now, erase)));
  for (const old of [...body.rows]) if (!wanted.has(old)) old.remove();
  [...wanted].forEach((made, place) => body.rows[place] === made || body.insertBefore(made, body.rows[place] ?? null));
  const known = new Set(study.people.map((person) => person.person));
  for (const number of rows.keys()) if (!known.has(number)) rows.delete(number);
  put(byId("listed"), found.length === 0 && (sought ? "Nobody matches." : "Nobody has joined yet."),
    found.length > listed && `The first ${amount(listed)} of ${amount(found.length)}.`);
  byId("missed").hidden = !found.some((person) => person.missed_deadline);
  byId("more").hidden = found.length <= listed;
  byId("more").onclick = () => {
    listed = Infinity;
    drawPeople(study, erase);
  };
}
