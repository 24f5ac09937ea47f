// Fetching snapshots and showing them. An old picture must never pass for a live one.

import { byId, onChange, setText, sleep } from "./dom.js";
import { showMap } from "./map.js";
import { decodePicture, showLegend, showOverlay } from "./picture.js";
import { showReadings } from "./readings.js";

const FRAME_MS = 100;
const RETRY_MS = 500;
const STALE_MS = 1500;
const GIVE_UP_MS = 5000;

export const view = {
  latest: null,
  regions: (layout) => layout, // what to draw as the region and the ignored ones
  stopped: false,
};
let staleTimer;

function showNotice(text) {
  setText("notice", text);
  byId("notice").hidden = !text;
}

function showStale() {
  document.body.classList.add("stale");
  setText("link", "not live", "bad");
  showNotice("No new picture. Waiting for the device…");
}

export const showProfile = onChange((profile) => {
  for (const node of document.querySelectorAll("[data-for]"))
    node.hidden = !node.dataset.for.includes(profile ?? "none");
  showLegend(profile);
});

export function redraw() {
  if (view.latest?.picture) showOverlay(view.latest, view.regions(view.latest.layout));
  else byId("overlay").replaceChildren();
}

async function show(snapshot, takenAt) {
  const { picture, status, layout } = snapshot;
  if (picture) byId("picture").src = await decodePicture(picture);
  byId("picture").hidden = !picture;
  view.latest = snapshot;
  showProfile(layout.profile);
  redraw();
  showMap(snapshot);
  showReadings(snapshot);

  const freshFor = takenAt + STALE_MS - performance.now();
  clearTimeout(staleTimer);
  if (freshFor <= 0) return showStale();
  staleTimer = setTimeout(showStale, freshFor);
  document.body.classList.remove("stale");
  setText("link", picture ? "live" : status.paused ? "paused" : "no picture", picture ? "good" : "warn");
  showNotice(picture ? "" : status.paused ? "Monitoring is paused" : status.camera_problem ?? "The camera is starting");
}

// `fetchSnapshot` takes an abort signal. `shown` gets each snapshot once it is on the page.
export async function watch(fetchSnapshot, shown = () => {}) {
  addEventListener("resize", redraw);
  staleTimer = setTimeout(showStale, GIVE_UP_MS);
  while (!view.stopped) {
    const asked = performance.now();
    const snapshot = await fetchSnapshot(AbortSignal.timeout(GIVE_UP_MS)).catch(() => null);
    if (snapshot) await show(snapshot, asked + 1000 * snapshot.waited).then(() => shown(snapshot)).catch(reportError);
    await sleep(snapshot ? asked + FRAME_MS - performance.now() : RETRY_MS);
    await new Promise(requestAnimationFrame); // these stop in a hidden tab, and so does the device's work
  }
}
