// A screen for each phase. Each takes the server's view, and what a person can do.
import { board, pad } from "./board.js";
import { control } from "./controls.js";
import { amount, bubbles, el, paragraphs } from "./dom.js";
import { payoffs } from "./payoffs.js";
import { hasForm, surveyForm } from "./survey.js";

const LONG_QUESTION = 240;
export const points = (number) => `${amount(number)} point${Math.abs(number) === 1 ? "" : "s"}`;
const heading = (text) => el("h1", { tabindex: -1 }, text);
const card = (...children) => el("section", { class: "card" }, children);
const line = (kind, text) => text && el("p", { class: kind }, text);
const notices = (view) => view.notices.map((notice) => line("notice", notice));
const dots = () => el("span", { class: "dots", "aria-hidden": "true" }, el("i"), el("i"), el("i"));
const primary = (label, onclick) => el("div", { class: "actions" }, el("button", { class: "primary", onclick }, label));
const onward = (view, act, label = "Continue") => primary(label, () => act.proceed(view.stage));
const score = (view) => view.points != null && el("span", { class: "chip" }, `${points(view.points)} so far`);
const folded = (name, summary, open, content) => el("details", { class: name, open }, el("summary", {}, summary), content);
const newsIn = (recap) => recap.split("\n").at(-1);

// A recap of several lines says when it was, then what was shown, and last the news.
const history = (view) => el("ul", { class: "recaps" }, view.recaps.map((recap, place) => {
  const lines = recap.split("\n"), news = lines.pop(), when = lines.shift();
  return el("li", {}, when && el("b", {}, when), lines.length > 0 && el("span", { class: "quiet" }, lines.join("\n")),
    news, view.headlines[place] && el("b", {}, view.headlines[place]));
}));

// A question of several lines is a setting, then what is shown, and last what is asked.
function wording(view, move) {
  const lines = move.question.split("\n"), asked = lines.pop(), setting = lines.shift();
  return el("div", { id: "question", tabindex: -1 },
    line("when", move.when && [move.when, score(view)]), line("notice", move.note), line("quiet", setting),
    lines.length > 0 && el("blockquote", {}, lines.map((text) => el("p", {}, text))),
    el("h1", { class: "question" }, asked));
}

const surveyWording = (move) => el("div", { id: "question", class: "survey", tabindex: -1 },
  move.reading && el("blockquote", {}, paragraphs(move.reading)),
  el("h1", { class: move.question.length > LONG_QUESTION ? "question long" : "question" }, move.question));

function checks(view, act, label) {
  const problems = view.checks.map(() => el("p", { class: "problem", role: "alert" }));
  async function submit(event) {
    event.preventDefault();
    const answers = Object.fromEntries(new FormData(event.target)), wrong = (await act.proceed(view.stage, answers))?.wrong ?? {};
    view.checks.forEach(({ question }, place) => {
      problems[place].textContent = question in wrong ? `That is not right. ${wrong[question] || "Please look at the instructions again."}` : "";
    });
    problems.find((problem) => problem.textContent)?.scrollIntoView({ block: "center" });
  }
  return el("form", { class: "rows checks", onsubmit: submit }, el("h2", {}, "Check your understanding"),
    view.checks.map(({ question, options }, place) => el("div", { class: "check", role: "group", "aria-label": question },
      el("p", {}, question),
      options.map((value) => el("label", { class: "box" }, el("input", { type: "radio", name: question, value, required: true }), value)),
      !options.length && el("input", { type: "text", name: question, required: true, autocomplete: "off", "aria-label": question }),
      problems[place])),
    primary(label));
}

// `tick` reveals what has a `data-from` once that time has come, and hides what has a `data-until`.
function trouble(view, act) {
  return el("div", { class: "trouble", role: "status" },
    line("notice", "Something has gone wrong on our side. Your answers are saved, and we are trying again."),
    el("div", { "data-from": view.held_up, hidden: true }, onward(view, act, "Go on without this part")));
}

function playing(view, act) {
  const matched = !view.unread && line("matched", view.matching), latest = view.recaps?.[0];
  if (view.checks.length) {
    return card(line("matched", view.matching?.replace(/(?<=\.) .*/s, "")), heading("Instructions"), paragraphs(view.instructions),
      checks(view, act, "Continue"), el("p", { class: "status quiet" }, el("span", { id: "clock", hidden: true })));
  }
  const move = view.last && { ...view.last, choice: act.choiceOf(view.last) }, waiting = !view.move || move.choice != null;
  const walks = move?.board && Object.keys(move.board.keys).length > 0;
  const controls = move && el("fieldset", { disabled: waiting, "data-move": move.id, "aria-labelledby": walks ? null : "question" },
    hasForm(move) ? surveyForm(move, act.answerAll) : walks ? pad(move, act.answer, act.press) : control(move, act.answer),
    move.optional && !hasForm(move) && el("button", { class: "link skip", onclick: () => act.answer("") }, "Skip this question"),
    move.exits.map((label) => el("button", { class: "link skip", onclick: () => act.exit(move, label) }, label)));
  if (view.chat) return chat(view, act, move, waiting, controls);
  const status = el("p", { class: "status quiet" }, waiting
    ? !view.held_up && el("span", { class: "later" }, dots(), view.notices.length ? "Waiting for the other players" : "One moment")
    : el("span", { id: "clock", hidden: true }));
  const news = latest && line("news", newsIn(latest));
  const body = walks
    ? el("div", { class: "arena" }, el("div", { class: "when" }, heading(move.when ?? "Your move"), el("span", { class: "chip" }, points(view.points ?? 0))),
      // Moves are quick, so a catch stays in sight until the next one.
      el("div", { class: "latest" }, matched, line("headline", view.headlines.find(Boolean)), news),
      board(move.board, move.question), controls, status)
    : [matched, line("headline", view.headlines[0]), news, view.stimulus && el("blockquote", {}, paragraphs(view.stimulus)),
      move?.board && board(move.board, move.question),
      move ? (move.item ? surveyWording(move) : wording(view, move)) : heading("Please wait"), controls, status,
      move?.payoffs && !waiting && payoffs(move, controls)];
  return [
    // Instructions that had to wait for a role come before the first move.
    view.unread && card(line("matched", view.matching), heading("Instructions"), paragraphs(view.instructions)),
    card(body, view.held_up && trouble(view, act)),
    latest && folded("earlier", "Earlier rounds", !walks, history(view)),
    view.instructions && !view.unread && folded("rules", "Instructions", false, paragraphs(view.instructions)),
  ];
}

function chat(view, act, move, waiting, controls) {
  const slow = act.now() + 10;
  const typing = el("p", { class: "bubble asked" }, el("span", { "data-until": slow }, dots()),
    el("span", { "data-from": slow, hidden: true }, "Sorry, this is taking longer than usual. Please keep the page open."));
  return el("section", { class: "card chat" },
    el("h1", { class: "unseen" }, "Interview"),
    bubbles(view.chat),
    view.move && [line("when", move.when), el("p", { class: "bubble asked", id: "question", tabindex: -1 }, move.question)],
    view.move && waiting && el("p", { class: "bubble said" }, move.choice || "(skipped)"),
    view.held_up ? trouble(view, act) : waiting ? typing : controls);
}

function result(view, act) {
  if (view.stimulus != null) return card(el("div", { class: "survey", tabindex: -1 }, paragraphs(view.recaps[0])), onward(view, act));
  const rounds = view.recaps.length > 1;
  return [
    card(heading(view.parts > 1 ? `End of part ${view.part}` : "Your result"),
      view.headlines.filter(Boolean).slice(0, 10).reverse().map((text) => line("headline", text)),
      el("p", {}, rounds && "Last round: ", newsIn(view.recaps[0])),
      view.points != null && el("p", { class: "total" }, el("b", {}, amount(view.points)), points(view.points).replace(/^\S+/, "")),
      view.parts > 1 && view.total != null && line("quiet", `Over all parts so far, you have ${points(view.total)}.`),
      onward(view, act)),
    rounds && folded("all", "All rounds", true, history(view)),
  ];
}

export const SCREENS = {
  consent: (view, act) => card(heading("Before you begin"), paragraphs(view.text), notices(view),
    line("quiet", "If you do not wish to take part, close this page. Nothing has been recorded."),
    primary("I agree to take part", act.join)),
  refused: (view) => card(heading("This link does not work"), paragraphs(view.text)),
  full: () => card(heading("This study is full"), el("p", {}, "Thank you for your interest.")),
  instructions: (view, act) => card(heading("Instructions"), paragraphs(view.instructions), line("matched", view.matching), notices(view),
    view.checks.length ? checks(view, act, "Start") : onward(view, act, "Start")),
  waiting: () => el("section", { class: "card centred" }, dots(), heading("Waiting for other players"),
    el("p", {}, "Please keep this page open."), el("p", { id: "clock", class: "quiet" })),
  playing,
  result,
  replaced: (view, act) => card(heading("The game went on without you"),
    el("p", {}, "Others were waiting for your answer, so a computer program took your place."), onward(view, act)),
  left: (view) => card(heading("You have left the study"), paragraphs(view.text), el("p", {}, "You can close this page.")),
  displaced: (view) => card(heading("Your place has gone to someone else"),
    el("p", {}, "You were away for a long time, and the study filled up."), paragraphs(view.text)),
  done: (view) => el("section", { class: "card centred" },
    el("span", { class: "tick", "aria-hidden": "true" }, "✓"), heading("Thank you for taking part"),
    view.total != null && el("p", {}, `You earned ${points(view.total)} in all.`),
    paragraphs(view.text), line("quiet", "Your completion code"),
    el("p", { id: "code", class: "code" }, view.code),
    view.link && el("a", { class: "button primary", href: view.link }, "Submit and return")),
};
