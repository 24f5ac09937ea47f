// Requests to `headpose setup`, and the end of the page.

import { byId, setText } from "./dom.js";
import { view } from "./live.js";

const WARNING_SECONDS = 60;
const TOUCH_MS = 1000;

let closeTimer;

export function end(title, text) {
  if (view.stopped) return;
  view.stopped = true;
  setText("farewell-title", title);
  setText("farewell-text", text);
  byId("closing").hidden = true;
  byId("picture").removeAttribute("src");
  byId("farewell").oncancel = (event) => event.preventDefault();
  byId("farewell").showModal();
}

// The key is in sessionStorage and not in a cookie, which every port of the device would be sent.
async function request(path, options, key = sessionStorage.setupKey) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${key}` } }).catch(() => {
    throw new Error("the device did not answer; check the connection, and try again");
  });
  const answer = await response.json();
  if (response.status === 401 && path !== "session")
    end("This page needs a new link", "Each link works once. Open the newest one that “headpose setup” printed.");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const get = (path, signal) => request(path, { signal });
export const post = (path, body = {}) =>
  request(path, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(120_000) });

export async function openSession() {
  const token = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  addEventListener("hashchange", () => location.reload());
  // If it is spent, this tab may be the one that spent it, and still has its key.
  if (token) await request("session", { method: "POST" }, token).then(({ key }) => (sessionStorage.setupKey = key), () => {});

  let touchedAt = -Infinity;
  const touch = () => {
    if (view.stopped || performance.now() - touchedAt < TOUCH_MS) return;
    touchedAt = performance.now();
    post("touch").catch(() => {});
    navigator.wakeLock?.request().catch(() => {}); // hands are on the camera, not on the screen
  };
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, touch);
}

export function showTimeLeft(seconds) {
  byId("closing").hidden = seconds > WARNING_SECONDS || view.stopped;
  setText("closing", `Setup closes in ${Math.ceil(seconds)} s. Touch to keep it open.`);
  clearTimeout(closeTimer);
  closeTimer = setTimeout(
    () => end("Setup has closed", "It was left idle. What you saved is kept. To go on, run “headpose setup” again."),
    1000 * (seconds + 1));
}
