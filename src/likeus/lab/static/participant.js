// The server holds all the state. This page shows its latest view, and sends what the person does.
import { board, control, once } from "./controls.js";
import { amount, bubbles, byId, confirmed, el, paragraphs, pause, put, say } from "./dom.js";
import { hasForm, surveyForm } from "./survey.js";

const OFFLINE = "The connection was lost. Your answers are safe, and we are trying again.";
const BUSY = "The study is busy. Please wait a moment.";
const ENDED = ["done", "left", "displaced"];
let view = {}, polling, shownAt = 0, clockGap = 0, sending = null;
// The answers of a form, by item. The server asks for them one at a time.
let ahead = new Map();

function backOnline() {
  if ([OFFLINE, BUSY].includes(byId("alert").textContent)) say(null);
}

async function follow() {
  for (;;) {
    polling = new AbortController();
    const timer = setTimeout(() => polling.abort(), 20000);
    let next;
    try {
      const reply = await fetch(`api/state?after=${view.version ?? ""}`, { signal: polling.signal });
      if (!reply.ok) throw new Error(reply.status);
      next = await reply.json();
    } catch (error) {
      if (error.name === "AbortError") continue;
      say(error.message === "429" ? BUSY : OFFLINE);
      await pause(1000);
      continue;
    } finally {
      clearTimeout(timer);
    }
    backOnline();
    clockGap = next.now - Date.now() / 1000;
    if (next.version !== view.version) show(next);
    if (ENDED.includes(next.phase)) return;
  }
}

// Every request can be repeated safely, so it is sent until the server has it.
async function send(address, body) {
  say(null);
  for (;;) {
    const headers = { "Content-Type": "application/json" };
    const reply = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => null);
    if (reply && reply.status < 500 && reply.status !== 429) {
      backOnline();
      if (!reply.ok) say((await reply.json()).error);
      return reply.ok;
    }
    say(reply?.status === 429 ? BUSY : OFFLINE);
    await pause(1000);
  }
}

async function step(address, body) {
  await send(address, body);
  polling.abort();
}

async function answer(choice, timed = true) {
  const move = view.move;
  if (!move || move.choice != null || sending?.move === move.id) return;
  sending = { move: move.id, choice, reaction_ms: timed ? Math.round(performance.now() - shownAt) : null };
  if (hasForm(move)) document.querySelector("fieldset").disabled = true;
  else draw();
  if (await send("api/answer", sending)) return sessionStorage.removeItem(`draft-${move.id}`);
  sending = null;
  ahead.clear();
  draw();
  polling.abort();
}

function answerAhead(timed) {
  const choice = ahead.get(view.move.item);
  ahead.delete(view.move.item);
  answer(choice, timed);
}

function answerAll(answers) {
  ahead = answers;
  answerAhead(true);
}

async function exit(move, label) {
  byId("exiting-title").textContent = `${label}?`;
  if ((await confirmed(byId("exiting"), "yes")) && view.move?.id === move.id) answer(label);
}

function show(next) {
  const before = view;
  view = next;
  // Between two of one's own moves, the last one stays on the page.
  view.last = view.move ?? (view.stage === before.stage ? before.last : null);
  const fresh = view.stage !== before.stage || view.phase !== before.phase || view.move?.id !== before.move?.id;
  if (fresh) shownAt = performance.now();
  document.title = byId("title").textContent = view.title;
  byId("contact").textContent = view.contact;
  const inside = view.stage && !ENDED.includes(view.phase);
  byId("part").textContent = inside && view.parts > 1 ? `Part ${view.part} of ${view.parts}` : "";
  const ended = ["result", "replaced", "done"].includes(view.phase);
  byId("progress").value = view.stage ? (view.part - (ended ? 0 : 1)) / view.parts : 0;
  byId("leave").hidden = !inside;
  // A form stays as it was filled in until all its answers have been sent.
  if (view.move && view.move.choice == null && ahead.has(view.move.item)) return answerAhead(false);
  const sent = view.phase === "playing" && view.last?.id === sending?.move && document.querySelector("fieldset:disabled .rows");
  if (sent) return;
  if (fresh) ahead.clear();
  // Drawing again would wipe what is being typed.
  if (fresh || view.move?.choice != null || !view.move) draw();
  if (fresh) attend();
}

function draw() {
  const open = [...document.querySelectorAll("details")].map((part) => [part.className, part.open]);
  put(byId("main"), PAGES[view.phase]());
  for (const [name, was] of open) document.querySelector(`details.${name}`)?.toggleAttribute("open", was);
  byId("main").dataset.phase = view.phase;
  if (view.chat) byId("main").lastElementChild.scrollIntoView({ block: "end" });
  tick();
}

function attend() {
  const field = view.last?.item ? null : document.querySelector("fieldset:enabled textarea");
  (field ?? document.querySelector("main [tabindex='-1']"))?.focus({ preventScroll: true });
  if (!view.chat && !view.last?.board) scrollTo(0, 0);
  const unread = field || view.move?.board ? view.move.question : null;
  byId("announcer").textContent = [view.recaps?.[0], unread].filter(Boolean).join(" ");
}

function tick() {
  const clock = byId("clock"), until = view.move?.until ?? view.until;
  if (!clock) return;
  const left = Math.max(0, Math.ceil(until - clockGap - Date.now() / 1000));
  const time = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  const waiting = view.phase === "waiting";
  clock.hidden = !until || (!waiting && left > 30);
  clock.textContent = waiting ? `You will start within ${time}.` : `Others are waiting. Please answer within ${time}.`;
}

const heading = (text) => el("h1", { tabindex: -1 }, text);
const card = (...children) => el("section", { class: "card" }, children);
const notices = () => view.notices.map((notice) => el("p", { class: "notice" }, notice));
const dots = () => el("span", { class: "dots", "aria-hidden": "true" }, el("i"), el("i"), el("i"));
const primary = (label, action) =>
  el("div", { class: "actions" }, el("button", { class: "primary", onclick: once(action) }, label));
const onward = (label) => {
  const stage = view.stage;
  return primary(label, () => step("api/continue", { stage }));
};
const points = () => view.points != null && el("span", { class: "chip" }, `Total points: ${amount(view.points)}`);
const recaps = (told) => el("ul", { class: "recaps" }, told.map((recap) => el("li", {}, recap)));
const folded = (name, summary, content) => el("details", { class: name }, el("summary", {}, summary), content);

// A question of several lines is a setting, then what is shown, and last what is asked.
function wording(question) {
  const lines = question.split("\n"), asked = lines.pop(), setting = lines.shift();
  return el("div", { id: "question", tabindex: -1 },
    setting && el("p", { class: "quiet" }, setting),
    lines.length > 0 && el("blockquote", {}, lines.map((line) => el("p", {}, line))),
    el("h1", { class: "question" }, asked));
}

const LONG_QUESTION = 240;
const surveyWording = (move) => el("div", { id: "question", class: "survey", tabindex: -1 },
  move.reading && el("blockquote", {}, paragraphs(move.reading)),
  el("h1", { class: move.question.length > LONG_QUESTION ? "question long" : "question" }, move.question));

function playing() {
  const last = view.last, chosen = last && (last.choice ?? (sending?.move === last.id ? sending.choice : null));
  const move = last && { ...last, choice: chosen }, waiting = !view.move || chosen != null;
  const controls = move && el("fieldset", {
    disabled: waiting, "data-move": move.id, "aria-labelledby": move.board ? null : "question",
  }, hasForm(move) ? surveyForm(move, answerAll) : control(move, answer),
  move.optional && !hasForm(move) && el("button", { class: "link skip", onclick: once(() => answer("")) }, "Skip this question"),
  move.exits.map((label) => el("button", { class: "link skip", onclick: once(() => exit(move, label)) }, label)));
  if (view.chat) return chat(move, waiting, controls);
  const status = el("p", { class: "status quiet" }, waiting
    ? el("span", { class: "later" }, dots(), view.notices.length ? "Waiting for the other players" : "One moment")
    : el("span", { id: "clock", hidden: true }));
  const latest = view.recaps[0];
  const news = latest && el("div", { class: "news" }, el("p", {}, latest.split("\n").at(-1)), points());
  const body = move?.board
    ? el("div", { class: "arena" }, board(move.board, move.question),
      el("div", {}, heading(`Round ${move.round}`), controls, status, news))
    : [news, view.stimulus && el("blockquote", {}, paragraphs(view.stimulus)),
      move ? (move.item ? surveyWording(move) : wording(move.question)) : heading("Please wait"), controls, status];
  return [
    card(body),
    view.instructions && folded("rules", "Instructions", paragraphs(view.instructions)),
    latest && folded("earlier", "Earlier rounds", recaps(view.recaps)),
  ];
}

function chat(move, waiting, controls) {
  return el("section", { class: "card chat" },
    el("h1", { class: "unseen" }, "Interview"),
    bubbles(view.chat),
    view.move && el("p", { class: "bubble asked", id: "question", tabindex: -1 }, move.question),
    view.move && waiting && el("p", { class: "bubble said" }, move.choice || "(skipped)"),
    waiting ? el("p", { class: "bubble asked" }, dots()) : controls);
}

const PAGES = {
  consent: () => card(heading("Before you begin"), paragraphs(view.text), notices(),
    el("p", { class: "quiet" }, "If you do not wish to take part, close this page. Nothing has been recorded."),
    primary("I agree to take part", () => step(`api/join${location.search}`, { consent: true }))),
  full: () => card(heading("This study is full"), el("p", {}, "Thank you for your interest.")),
  instructions: () => card(heading("Instructions"), paragraphs(view.instructions), notices(), onward("Start")),
  waiting: () => el("section", { class: "card centred" }, dots(), heading("Waiting for other players"),
    el("p", {}, "Please keep this page open."), el("p", { id: "clock", class: "quiet" })),
  playing,
  result: () => view.stimulus != null ? card(el("div", { class: "survey", tabindex: -1 }, paragraphs(view.recaps[0])), onward("Continue")) : card(heading(view.parts > 1 ? `End of part ${view.part}` : "Your result"),
    view.points != null && el("p", { class: "total" }, el("b", {}, amount(view.points)), view.points === 1 ? " point" : " points"),
    recaps(view.recaps.slice(0, 1)), onward("Continue")),
  replaced: () => card(heading("The game went on without you"),
    el("p", {}, "Others were waiting for your answer, so a computer program took your place."), onward("Continue")),
  left: () => card(heading("You have left the study"), paragraphs(view.text), el("p", {}, "You can close this page.")),
  displaced: () => card(heading("Your place has gone to someone else"),
    el("p", {}, "You were away for a long time, and the study filled up."), paragraphs(view.text)),
  done: () => el("section", { class: "card centred" },
    el("span", { class: "tick", "aria-hidden": "true" }, "✓"), heading("Thank you for taking part"),
    paragraphs(view.text), el("p", { class: "quiet" }, "Your completion code"),
    el("p", { id: "code", class: "code" }, view.code),
    view.link && el("a", { class: "button primary", href: view.link }, "Submit and return")),
};

addEventListener("keydown", (event) => {
  // A key held down would answer question after question.
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (!view.last?.board || document.querySelector("dialog[open]") || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === " " && event.target.matches("button, summary")) return;
  const label = view.last.board.keys[event.key];
  if (label || event.key.startsWith("Arrow") || event.key === " ") event.preventDefault();
  if (label && !event.repeat) answer(label);
});
byId("leave").addEventListener("click", async () => {
  if (await confirmed(byId("leaving"), "leave")) step("api/leave", {});
});
addEventListener("pageshow", (event) => event.persisted && polling.abort());
setInterval(tick, 500);
follow();
