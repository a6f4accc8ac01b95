// The server holds all the state. This page shows its latest view, and sends what the person does.
import { ARROWS } from "./board.js";
import { ENDED, follow, refresh, send, serverTime, unsent } from "./connection.js";
import { byId, confirmed, pause, put, say } from "./dom.js";
import { points, SCREENS } from "./screens.js";
import { hasForm } from "./survey.js";

// A screen stays this long after a tap, so that a second tap cannot land on the next one.
const SETTLE_MS = 700;
// Steps that are pressed early wait their turn, unless a round takes so long that they are stale.
const STALE_MS = 3000, MOST_STEPS = 12;
let view = {}, shownAt = 0, tappedAt = -Infinity, sentAt = 0, sending = null, steps = [];
// The answers of a form, by item. The server asks for them one at a time.
let ahead = new Map();

const choiceOf = (move) => move.choice ?? (sending?.move === move.id ? sending.choice : null);
const asked = () => Boolean(view.move) && choiceOf(view.move) == null && !view.checks.length;
const sinceShown = () => Math.round(performance.now() - shownAt);

async function step(name, body) {
  say(null);
  const reply = await send(name, body);
  refresh();
  return reply;
}

async function answer(choice, reaction_ms = sinceShown()) {
  if (!asked()) return;
  const move = view.move, own = (sending = { move: move.id, choice, reaction_ms });
  const form = hasForm(move) && document.querySelector(`fieldset:has(.rows)`);
  unsent.set({ ...own, question: move.question, ahead: [...ahead] });
  sentAt = performance.now();
  say(null);
  if (form) form.disabled = true;
  else draw();
  const saved = await send("answer", own);
  if (saved) sessionStorage.removeItem(`draft-${move.id}`);
  if (sending !== own) return;
  if (!saved || !ahead.size) unsent.set(null);
  if (saved) return;
  [sending, steps] = [null, []];
  ahead.clear();
  if (form && form.dataset.move == view.move?.id) form.disabled = false;
  else draw();
  refresh();
}

function answerAhead(reaction_ms) {
  const choice = ahead.get(view.move.item);
  ahead.delete(view.move.item);
  answer(choice, reaction_ms);
}

// An answer that was given before this page was loaded, and may not have reached the server.
function resume() {
  const kept = unsent.get(), same = kept && kept.question === view.move?.question;
  if (!same) return view.phase === "playing" && !view.move ? null : unsent.set(null);
  ahead = new Map(kept.ahead);
  if (kept.move === view.move.id && asked()) answer(kept.choice, kept.reaction_ms);
}

function press(key) {
  if (!asked()) return steps.length < MOST_STEPS && steps.push(key);
  if (view.move.board?.keys[key]) answer(view.move.board.keys[key]);
}

// A step that was pressed before its round was shown has no reaction time.
function takeStep() {
  if (performance.now() - sentAt > STALE_MS || !view.last?.board) steps = [];
  while (steps.length && asked()) {
    const label = view.move.board.keys[steps.shift()];
    if (label) answer(label, null);
  }
}

const actions = {
  answer, press, choiceOf, now: serverTime,
  join: () => step("join", { consent: true }),
  proceed: (stage, answers) => step("continue", { stage, answers }),
  answerAll(answers) {
    ahead = answers;
    answerAhead();
  },
  async exit(move, label) {
    byId("exiting-title").textContent = `${label}?`;
    if ((await confirmed(byId("exiting"), "yes")) && view.move?.id === move.id) answer(label);
  },
};

const screenOf = (shown) => JSON.stringify([shown.phase, shown.stage, shown.checks?.length || [shown.move?.id]]);

async function show(next) {
  const before = view, fresh = screenOf(next) !== screenOf(before);
  const unseen = next.move && (ahead.has(next.move.item) || (next.move.board && before.last?.board));
  const settling = tappedAt + SETTLE_MS - performance.now();
  if (fresh && !unseen && settling > 0) await pause(settling);
  view = next;
  // Between two of one's own moves, the last one stays on the page.
  view.last = view.move ?? (view.stage === before.stage ? before.last : null);
  if (fresh) shownAt = performance.now();
  drawFrame();
  if (!before.phase) {
    draw();
    resume();
  }
  // A form stays as it was filled in until all its answers have been sent.
  if (asked() && ahead.has(view.move.item)) return answerAhead(null);
  const sent = view.phase === "playing" && view.last?.id === sending?.move && document.querySelector("fieldset:disabled .rows");
  if (sent && !view.held_up) return;
  if (fresh && before.phase) ahead.clear();
  // Drawing again would wipe what is being typed.
  if (fresh || !(asked() || view.checks?.length)) draw();
  if (fresh) attend();
  takeStep();
}

function drawFrame() {
  document.title = byId("title").textContent = view.title;
  byId("contact").textContent = view.contact;
  const inside = view.stage && !ENDED.includes(view.phase);
  byId("part").textContent = inside && view.parts > 1 ? `Part ${view.part} of ${view.parts}` : "";
  byId("total").hidden = !(inside && view.part > 1 && view.total != null);
  byId("total").textContent = `${points(view.total ?? 0)} in all`;
  const ended = ["result", "replaced", "done"].includes(view.phase);
  byId("progress").value = view.stage ? (view.part - (ended ? 0 : 1)) / view.parts : 0;
  byId("leave").hidden = !inside;
}

function draw() {
  const open = [...document.querySelectorAll("details")].map((part) => [part.className, part.open]);
  put(byId("main"), SCREENS[view.phase](view, actions));
  for (const [name, was] of open) document.querySelector(`details.${name}`)?.toggleAttribute("open", was);
  byId("main").dataset.phase = view.phase;
  tick();
  if (view.chat) byId("main").lastElementChild.scrollIntoView({ block: "end" });
}

function attend() {
  const field = view.last?.item ? null : document.querySelector("fieldset:enabled textarea");
  (field ?? document.querySelector("main [tabindex='-1']"))?.focus({ preventScroll: true });
  if (!view.chat && !(view.last?.board && view.recaps.length > 1 && view.phase === "playing")) scrollTo(0, 0);
  const unread = field || view.move?.board ? view.move.question : null;
  const news = [view.phase === "playing" && view.matching, view.recaps?.[0]?.split("\n").at(-1), view.headlines?.[0], unread];
  byId("announcer").textContent = news.filter(Boolean).join(" ");
}

function tick() {
  const now = serverTime(), clock = byId("clock"), until = view.move?.until ?? view.until;
  for (const part of document.querySelectorAll("[data-from]")) part.hidden = now < part.dataset.from;
  for (const part of document.querySelectorAll("[data-until]")) part.hidden = now >= part.dataset.until;
  if (!clock) return;
  const left = Math.max(0, Math.ceil(until - now));
  const time = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  const waiting = view.phase === "waiting";
  clock.hidden = !until || (!waiting && left > 30);
  clock.textContent = waiting ? `You will start within ${time}.` : `Others are waiting. Please answer within ${time}.`;
}

addEventListener("pointerdown", (event) => event.target.closest("button, .pad") && (tappedAt = performance.now()), true);
addEventListener("keydown", (event) => {
  // A key held down would answer question after question.
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (!document.querySelector(".pad") || document.querySelector("dialog[open]") || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === " " && event.target.matches("button, summary")) return;
  if (!(event.key in ARROWS || event.key in view.last.board.keys)) return;
  event.preventDefault();
  if (!event.repeat) press(event.key);
});
byId("leave").addEventListener("click", async () => {
  if (await confirmed(byId("leaving"), "leave")) step("leave", {});
});
addEventListener("pageshow", (event) => event.persisted && refresh());
setInterval(tick, 500);
follow(show);
