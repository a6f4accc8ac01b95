import { amount, bubbles, byId, confirmed, el, pause, put, say } from "./dom.js";
import { graph } from "./graph.js";
import { GROUPS, drawPeople } from "./researcher.people.js";

const NAMES = { finished: "Finished", going: "In progress", dropped: "Dropped out" };
const REPORT_STYLE = "body{max-width:none;padding:0;font-family:Inter,system-ui,sans-serif;font-size:15px}h1,nav,footer{display:none}h2{margin-top:1.5rem}";
const latest = {};
let study, opened = [], postponed;

const tab = () => location.hash.slice(1) || "progress";
const count = (people, group) => people.filter((person) => GROUPS[person.status] === group).length;

// The token is new at each start of the server, so an open page may have to ask for it again.
async function request(address, options) {
  const reply = await fetch(`researcher/${address}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (reply.ok || reply.status === 403) byId("sign-in").hidden = reply.ok;
  if (reply.ok) return reply;
  // A web server in front says in its own way that the lab is down.
  const { error } = await reply.json().catch(() => ({ error: `The server does not answer (${reply.status}).` }));
  throw Object.assign(new Error(error), { signedOut: reply.status === 403 });
}

const ask = async (address, options) => (await request(address, options)).json();

async function signIn(event) {
  event.preventDefault();
  const field = byId("token"), token = field.value.trim().split("token=").at(-1).split(/[#&\s]/)[0];
  const reply = await fetch(`researcher?${new URLSearchParams({ token })}`).catch(() => null);
  byId("refused").hidden = Boolean(reply?.ok);
  if (!reply?.ok) return;
  field.value = "";
  await refresh();
  if (postponed) await download(postponed);
}

async function download(link) {
  postponed = null;
  link.ariaBusy = "true";
  try {
    const address = link.getAttribute("href").replace("researcher/", "");
    const href = URL.createObjectURL(await (await request(address)).blob());
    el("a", { href, download: address.split("/").at(-1) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    if (!error.signedOut) return alert(`Not exported. ${error.message}`);
    postponed = link;
    byId("token").focus();
  } finally {
    link.ariaBusy = null;
  }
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
    tile(NAMES.finished, times.length, study.places ? `of ${study.places}` : `of ${amount(people.length)} who joined`),
    tile(NAMES.going, count(people, "going"), `${having("waiting").length} in the waiting room`),
    tile(NAMES.dropped, count(people, "dropped"), Object.keys(GROUPS)
      .filter((why) => GROUPS[why] === "dropped" && having(why).length).map((why) => `${why}: ${having(why).length}`).join(", ")),
    tile("Answers", people.reduce((sum, person) => sum + person.answers, 0), times.length ? `${amount(median)} min to finish (median)` : ""));
  put(byId("conditions"), bars(study.conditions.map((name) => [name ?? "everyone", people.filter((person) => person.condition === name)])));
  put(byId("funnel"), bars([
    ...study.parts.map((name, place) => [`${place + 1}. ${name}`, people.filter((person) => person.part > place)]),
    ["completion code", people.filter((person) => person.code)],
  ]));
}

async function erase({ person, identifier }) {
  put(byId("deleting-title"), `Delete participant ${person}`, identifier ? [" (", el("bdi", {}, identifier), ")?"] : ", who has no identifier?");
  if (!(await confirmed(byId("deleting"), "delete"))) return;
  await ask(`people/${person}`, { method: "DELETE" }).then(refresh, (error) => alert(`Not deleted. ${error.message}`));
}

async function drawScorecard() {
  const state = await ask("scorecard"), frame = byId("report");
  const done = state.ready && `People against ${state.proxy}, on ${state.answers}, at ${new Date(1000 * state.finished).toLocaleTimeString()}.`;
  byId("scoring").textContent = [
    state.error ? `Cannot score ${state.proxy} on the latest answers. ${state.error}` : done,
    state.running ? "Scoring the latest answers…" : !state.ready && !state.error && "The plots appear once people have answered.",
  ].filter(Boolean).join(" ");
  frame.hidden = !state.ready;
  if (!state.ready || !changed("report", state.finished)) return;
  opened = [...(frame.contentDocument?.querySelectorAll("details[open]") ?? [])].map(nameOf);
  // Setting its `src` would add a step to the browser's Back button.
  frame.contentWindow.location.replace(new URL(`researcher/scorecard.html?at=${state.finished}`, location));
}

// A task's tables are numbered, and one more comes between them once two conditions have answers.
const nameOf = (details) => `${details.id.split("-table")[0]} ${details.querySelector("summary").textContent}`;

byId("report").addEventListener("load", ({ target: frame }) => {
  const page = frame.contentDocument;
  page.head.append(Object.assign(page.createElement("style"), { textContent: REPORT_STYLE }));
  for (const details of page.querySelectorAll("details")) details.open = opened.includes(nameOf(details));
  new ResizeObserver(() => {
    if (page.documentElement.offsetHeight) frame.style.height = `${page.documentElement.offsetHeight + 20}px`;
  }).observe(page.documentElement);
});

async function drawInterview() {
  const list = byId("chosen"), was = list.value;
  const identifiers = new Map(study.people.map(({ person, identifier }) => [person, identifier]));
  if (changed("interviews", study.interviews)) {
    put(list, study.interviews.map(({ game, person, over }) =>
      el("option", { value: game, selected: String(game) === was }, [person, identifiers.get(person), !over && "(under way)"].filter(Boolean).join(" "))));
  }
  const interview = list.value ? await ask(`interviews/${list.value}`) : { edges: [], chat: [] };
  if (!changed("interview", interview)) return;
  put(byId("graph"), graph(interview));
  put(byId("transcript"), bubbles(interview.chat));
}

async function refresh() {
  for (const part of document.querySelectorAll("[data-tab]")) part.hidden = part.dataset.tab !== tab();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab()}` ? "page" : null;
  try {
    study = await ask("overview");
    document.title = byId("title").textContent = study.title;
    byId("interviews-tab").hidden = !study.converses;
    if (changed("people", [study.people, study.places])) drawProgress();
    drawPeople(study, erase);
    if (tab() === "scorecard") await drawScorecard();
    if (tab() === "interviews") await drawInterview();
    say(study.problems.length ? `Held up, and tried again while anyone waits: ${study.problems.slice(0, 3).join("; ")}` : "");
  } catch (error) {
    say(error.signedOut ? "" : `${error.message} Trying again.`);
  }
}

addEventListener("hashchange", refresh);
byId("chosen").addEventListener("change", refresh);
byId("search").addEventListener("input", () => study && drawPeople(study, erase));
byId("sign-in").addEventListener("submit", signIn);
for (const link of document.querySelectorAll(".exports a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (!link.ariaBusy) download(link);
  });
}
for (;;) {
  if (!document.hidden || !study) await refresh();
  await pause(2000);
}
