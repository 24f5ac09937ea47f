// The setup page: moving between its steps. Leaving a step saves what was entered in it.

import { byId, html, setText } from "./dom.js";
import { redraw, showProfile, view, watch } from "./live.js";
import { end, get, openSession, post, showTimeLeft } from "./session.js";
import { attempt, makeSteps, say } from "./steps.js";

const steps = makeSteps();
const order = Object.keys(steps);
const isPhone = matchMedia("(max-width: 900px)");
let current = null;

const unsaved = () => current && !view.stopped && steps[current].unsaved?.(view.latest.layout);

function showButton() {
  setText("next", current === order.at(-1) ? "Finish" : unsaved() ? "Save" : "Next");
}

function placeMap() {
  const isOnStage = current === "zones-step" && isPhone.matches;
  const place = isOnStage ? byId("stage-map") : byId(current === "zones-step" ? current : "check-step").querySelector(".map-place");
  place.append(byId("map"));
}

function enter(id) {
  const step = steps[id];
  current = document.body.dataset.at = sessionStorage.setupStep = id;
  order.forEach((each, index) => {
    byId(each).hidden = each !== id;
    byId("steps").children[index].setAttribute("aria-current", each === id && "step");
  });
  placeMap();
  byId("panels").scrollTop = 0;
  byId("stage").classList.toggle("drawing", Boolean(step.regions));
  view.regions = step.regions ?? ((layout) => layout);
  step.enter?.(view.latest.layout);
  step.show?.(view.latest);
  showProfile(view.latest.layout.profile);
  redraw();
  showButton();
}

async function goTo(id) {
  const request = unsaved();
  if (!request) say("");
  else if (!(await attempt(() => post(...request), "Saved."))) return;
  enter(id);
}

async function finish() {
  if (await attempt(() => post("finish"), "")) end("Setup is done", "Everything is saved. You can close this page.");
}

function show(snapshot) {
  if (!current) {
    byId("panels").hidden = byId("steps").hidden = byId("footer").hidden = false;
    enter(sessionStorage.setupStep ?? order[0]);
  }
  steps[current].show?.(snapshot);
  showTimeLeft(snapshot.closes_in);
}

document.title = "Head pose setup";
byId("panels").hidden = true;
byId("trial").hidden = false;
byId("steps").append(...order.map((id, index) =>
  Object.assign(html("button", {}, html("small", {}, index + 1), byId(id).dataset.step), { onclick: () => goTo(id) })));
byId("next").onclick = () => (current === order.at(-1) ? finish() : goTo(order[order.indexOf(current) + 1]));
for (const type of ["input", "click", "pointerup"]) addEventListener(type, showButton);
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
isPhone.onchange = placeMap;
await openSession();
watch((signal) => get("snapshot", signal), show);
