// Talking to the server, over a connection that may come and go.
import { byId, pause, say } from "./dom.js";

const OFFLINE = "The connection was lost. We are trying again.";
const UNSENT = "The connection was lost. Your last answer is kept on this device, and will be sent when it is back.";
const BUSY = "The study is busy. Please wait a moment.";
export const ENDED = ["done", "left", "displaced"];
let polling, clockGap = 0;

// The link's parameters say which of a browser's participants this is.
function address(name, more = {}) {
  const query = new URLSearchParams([...new URLSearchParams(location.search), ...Object.entries(more)]);
  return `api/${name}?${query}`;
}

// An answer stays here until the server has it, so that it outlives a reload or a closed tab.
export const unsent = {
  key: `unsent${location.search}`,
  get() {
    try {
      return JSON.parse(localStorage.getItem(this.key));
    } catch {
      return null;
    }
  },
  set(answer) {
    try {
      if (answer) localStorage.setItem(this.key, JSON.stringify(answer));
      else localStorage.removeItem(this.key);
    } catch {
      // Storage is full or forbidden. The answer is still sent, and is not said to be kept.
    }
  },
};

const complain = (status) => say(status === 429 ? BUSY : unsent.get() ? UNSENT : OFFLINE);

function backOnline() {
  if ([OFFLINE, UNSENT, BUSY].includes(byId("alert").textContent)) say(null);
}

export const serverTime = () => Date.now() / 1000 + clockGap;

export const refresh = () => polling.abort();

export async function follow(show) {
  for (let version = ""; ;) {
    polling = new AbortController();
    const timer = setTimeout(refresh, 20000);
    let next;
    try {
      const reply = await fetch(address("state", { after: version }), { signal: polling.signal });
      if (!reply.ok) throw new Error(reply.status);
      next = await reply.json();
    } catch (error) {
      if (error.name === "AbortError") continue;
      complain(Number(error.message));
      await pause(1000);
      continue;
    } finally {
      clearTimeout(timer);
    }
    backOnline();
    clockGap = next.now - Date.now() / 1000;
    if (next.version !== version) await show(next);
    version = next.version;
    if (ENDED.includes(next.phase)) return;
  }
}

// Every request can be repeated safely, so it is sent until the server has it. A refusal gives null.
export async function send(name, body, onRefusal = say) {
  for (;;) {
    const headers = { "Content-Type": "application/json" }, signal = AbortSignal.timeout?.(20000);
    const reply = await fetch(address(name), { method: "POST", headers, signal, body: JSON.stringify(body) }).catch(() => null);
    const content = await reply?.json().catch(() => undefined);
    if (content !== undefined && reply.status < 500 && reply.status !== 429) {
      backOnline();
      if (!reply.ok) onRefusal(content.error);
      return reply.ok ? content : null;
    }
    complain(reply?.status);
    await pause(1000);
  }
}
