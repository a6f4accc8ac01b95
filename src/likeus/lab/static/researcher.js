import { amount, bubbles, byId, confirmed, el, pause, put, say } from "./dom.js";
import { graph } from "./graph.js";

const MOST_LISTED = 200;
const GROUPS = { finished: "finished", active: "going", waiting: "going", idle: "dropped", left: "dropped", "timed out": "dropped", "lost place": "dropped" };
const NAMES = { finished: "Finished", going: "In progress", dropped: "Dropped out" };
const REPORT_STYLE = "body{max-width:none;padding:0;font-family:Inter,system-ui,sans-serif;font-size:15px}h1,nav,footer{display:none}h2{margin-top:1.5rem}";
const latest = {};
let study;

const tab = () => location.hash.slice(1) || "progress";
const count = (people, group) => people.filter((person) => GROUPS[person.status] === group).length;

async function ask(address, options) {
  const reply = await fetch(`researcher/${address}`, options).catch(() => {
    throw new Error("The server does not answer. Trying again.");
  });
  const content = await reply.json();
  if (!reply.ok) throw new Error(content.error);
  return content;
}

// Drawing only what has changed keeps the reader's place, focus and selection.
function changed(name, content) {
  const text = JSON.stringify(content), before = latest[name];
  latest[name] = text;
  return text !== before;
}

function bars(rows) {
  const most = Math.max(1, ...rows.map(([, people]) => people.length));
  return [
    el("div", { class: "bars" }, rows.map(([name, people]) => [
      el("span", {}, name),
      el("div", { class: "stack" }, Object.keys(NAMES).map((group) => el("i", {
        class: group, title: `${NAMES[group]}: ${count(people, group)}`,
        css: { width: `${(100 * count(people, group)) / most}%` },
      }))),
      el("b", {}, people.length),
    ])),
    el("p", { class: "key quiet" }, Object.entries(NAMES).map(([group, name]) => el("span", {}, el("i", { class: group }), name))),
  ];
}

function drawProgress() {
  const people = study.people, having = (status) => people.filter((person) => person.status === status);
  const times = having("finished").map((person) => person.minutes).sort((a, b) => a - b);
  const median = (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
  const tile = (name, value, note) =>
    el("div", { class: "card" }, el("span", { class: "quiet" }, name), el("b", {}, amount(value)), el("span", { class: "quiet" }, note));
  put(byId("tiles"),
    tile(NAMES.finished, times.length, study.places ? `of ${amount(study.places)} places` : `of ${amount(people.length)} who joined`),
    tile(NAMES.going, count(people, "going"), `${having("waiting").length} in the waiting room`),
    tile(NAMES.dropped, count(people, "dropped"), Object.keys(GROUPS)
      .filter((why) => GROUPS[why] === "dropped" && having(why).length).map((why) => `${why}: ${having(why).length}`).join(", ")),
    tile("Answers", people.reduce((sum, person) => sum + person.answers, 0), times.length ? `${amount(median)} min to finish (median)` : ""));
  put(byId("conditions"), bars(study.conditions.map((name) => [name ?? "everyone", people.filter((person) => person.condition === name)])));
  put(byId("funnel"), bars([
    ...study.parts.map((name, place) => [`${place + 1}. ${name}`, people.filter((person) => person.part > place)]),
    ["completion code", people.filter((person) => person.code)],
  ]));
  drawPeople();
}

function drawPeople() {
  const sought = byId("search").value.trim().toLowerCase();
  const found = study.people.filter((person) => !sought || String(person.person) === sought
    || [person.identifier, person.code].some((text) => text?.toLowerCase().includes(sought)));
  const row = (person) => el("tr", {},
    [person.person, person.identifier, person.condition,
      el("span", { class: `chip ${GROUPS[person.status]}` }, person.status),
      person.answers, person.points != null && amount(person.points), person.minutes, person.code,
      el("button", { class: "link", "aria-label": `Delete participant ${person.person}`, onclick: () => erase(person) }, "Delete"),
    ].map((cell) => el("td", {}, cell)));
  const header = ["Person", "Identifier", "Condition", "Status", "Answers", "Points", "Minutes", "Code", ""];
  put(byId("people"), found.length === 0 ? el("p", { class: "quiet" }, sought ? "Nobody matches." : "Nobody has joined yet.") : [
    el("table", {}, el("thead", {}, el("tr", {}, header.map((name) => el("th", { scope: "col" }, name)))),
      el("tbody", {}, found.slice(-MOST_LISTED).reverse().map(row))),
    found.length > MOST_LISTED && el("p", { class: "quiet" }, `The latest ${MOST_LISTED} of ${amount(found.length)}. Search for the others.`),
  ]);
}

async function erase({ person }) {
  byId("deleting-title").textContent = `Delete participant ${person}?`;
  if (!(await confirmed(byId("deleting"), "delete"))) return;
  await ask(`people/${person}`, { method: "DELETE" }).then(refresh, (error) => alert(`Not deleted. ${error.message}`));
}

async function drawScorecard() {
  const state = await ask("scorecard"), frame = byId("report");
  const done = state.ready && `People against ${state.proxy}, on ${amount(state.answers)} answers, at ${new Date(1000 * state.finished).toLocaleTimeString()}.`;
  byId("scoring").textContent = [
    state.error ? `Cannot score ${state.proxy} on the latest answers. ${state.error}` : done,
    state.running ? "Scoring the latest answers…" : !state.ready && !state.error && "The plots appear once people have answered.",
  ].filter(Boolean).join(" ");
  frame.hidden = !state.ready;
  if (state.ready && changed("report", state.finished)) frame.src = `researcher/scorecard.html?at=${state.finished}`;
}

byId("report").addEventListener("load", ({ target: frame }) => {
  const page = frame.contentDocument;
  page.head.append(Object.assign(page.createElement("style"), { textContent: REPORT_STYLE }));
  new ResizeObserver(() => {
    if (page.documentElement.offsetHeight) frame.style.height = `${page.documentElement.offsetHeight + 20}px`;
  }).observe(page.documentElement);
});

async function drawInterview() {
  const list = byId("chosen"), was = list.value;
  if (changed("interviews", study.interviews)) {
    put(list, study.interviews.map(({ game, person, over }) =>
      el("option", { value: game, selected: String(game) === was }, `${person}${over ? "" : " (under way)"}`)));
  }
  const interview = list.value ? await ask(`interviews/${list.value}`) : { edges: [], chat: [] };
  if (!changed("interview", interview)) return;
  put(byId("graph"), graph(interview.edges));
  put(byId("transcript"), bubbles(interview.chat));
}

async function refresh() {
  for (const part of document.querySelectorAll("[data-tab]")) part.hidden = part.dataset.tab !== tab();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab()}` ? "page" : null;
  try {
    study = await ask("overview");
    document.title = byId("title").textContent = study.title;
    byId("interviews-tab").hidden = !study.converses;
    if (changed("people", study.people)) drawProgress();
    if (tab() === "scorecard") await drawScorecard();
    if (tab() === "interviews") await drawInterview();
    say(study.problems.length ? `Held up, and being tried again: ${study.problems.slice(0, 3).join("; ")}` : "");
  } catch (error) {
    say(error.message);
  }
}

addEventListener("hashchange", refresh);
byId("chosen").addEventListener("change", refresh);
byId("search").addEventListener("input", drawPeople);
for (;;) {
  if (!document.hidden || !study) await refresh();
  await pause(2000);
}
