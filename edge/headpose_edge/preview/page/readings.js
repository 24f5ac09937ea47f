// The page's words and numbers: the subject, counts, alerts, events and advice.

import { byId, degrees, html, onChange, sentence, setText, words } from "./dom.js";
import { visitorName } from "./picture.js";

const SMALL_FACE_PIXELS = 40;
const ADVICE_MS = 500; // new advice must hold this long, or it would flicker with the face

const lasting = (seconds) => `${seconds.toFixed(1)} s`;
const EVENTS = {
  face_found: () => "Face found",
  face_lost: (e) => `Face lost after ${lasting(e.duration)}`,
  pose_changed: (e) => `Turned to ${words(e.pose)}`,
  zone_entered: (e) => `Entered ${e.zone}`,
  zone_left: (e) => `Left ${e.zone} after ${lasting(e.duration)}`,
  alert_started: (e) => `Alert: ${words(e.alert)}${e.cause ? ` (${e.problem ?? words(e.cause)})` : ""}`,
  alert_ended: (e) => `Ended: ${words(e.alert)}, after ${lasting(e.duration)}`,
  visit_started: () => "Visit started",
  visit_ended: (e) => `Visit of ${lasting(e.duration)}, ${lasting(e.attention_seconds)} engaged`,
  summary: () => "Totals sent",
};

function ago(seconds) {
  const [unit, size] = [["h", 3600], ["min", 60]].find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit} ago`;
}

function showEvents({ events, seconds }) {
  const newestFirst = [...events].reverse().sort((a, b) => b.seconds - a.seconds);
  byId("events").replaceChildren(...newestFirst.map((event) =>
    html("li", { class: event.type === "alert_started" ? "bad" : "" },
      html("time", {}, ago(seconds - event.seconds)),
      event.visit ? `${visitorName(event)}: ` : "", EVENTS[event.type]?.(event) ?? words(event.type))));
}

const showAlerts = onChange((alerts) =>
  byId("alerts").replaceChildren(...alerts.map((alert) => html("li", {}, words(alert)))));

function calibrationChip({ state, source, problem }) {
  if (state === "calibrating") return ["calibrating", "warn"];
  if (problem) return ["calibration failed", "bad"];
  if (state === "calibrated") return [source === "manual" ? "calibrated" : "self-calibrated", "good"];
  return ["not calibrated", "warn"];
}

function brokerLine(brokers) {
  const down = brokers.filter((broker) => !broker.connected);
  if (!brokers.length) return ["No broker is set, so no message is sent.", "warn"];
  if (down.length) return [`Not connected: ${down.map((broker) => broker.url).join(", ")}`, "bad"];
  return [`✓ Connected to ${brokers.length > 1 ? `all ${brokers.length} brokers` : "the broker"}.`, "good"];
}

function advise({ picture, faces, id, status, layout }) {
  const { calibration, seat } = status;
  const subject = faces.find((face) => face.id === id);
  if (!picture) return ["", ""];
  if (status.camera_problem) return [sentence(status.camera_problem), "bad"];
  if (calibration.state === "calibrating") return ["Look straight ahead, and hold still.", "warn"];
  const isAiming = ["aim-step", "area-step"].includes(document.body.dataset.at); // which may be the cure
  if (calibration.problem && !isAiming) return [sentence(calibration.problem), "bad"];
  if (!faces.length) return ["No face is in view.", "warn"];
  if (seat?.state === "ambiguous") return ["Either of two people could be the driver. Mark the driver’s seat.", "warn"];
  if (!subject) return [`No face is in the ${layout.profile === "vehicle" ? "driver’s seat" : "area that counts"}.`, "warn"];
  const [x, y, w, h] = subject.box;
  if (Math.max(-x, -y, x + w - picture.width, y + h - picture.height) > w / 10)
    return ["The face is partly outside the picture. Turn the camera toward it, or move it back.", "warn"];
  if (w < SMALL_FACE_PIXELS) return ["The face is small in the picture. Move the camera closer, or raise camera.width.", "warn"];
  return ["The face is well in view.", "quiet"];
}

let pending = { text: null, since: 0 };

function showAdvice(snapshot) {
  const [text, tone] = advise(snapshot);
  if (text !== pending.text) pending = { text, since: performance.now() };
  if (!byId("advice").textContent || performance.now() - pending.since >= ADVICE_MS) setText("advice", text, tone);
}

export function showReadings(snapshot) {
  const { layout, status, id, pose, zone, eyes, confidence, counts } = snapshot;
  setText("device", layout.device);
  setText("calibration", ...calibrationChip(status.calibration));
  setText("brokers", ...brokerLine(status.brokers));
  setText("zone", zone ?? "–");
  setText("pose", id === null ? "–" : words(pose));
  setText("eyes", (id !== null && eyes) || "–");
  for (const angle of ["yaw", "pitch", "roll"]) setText(angle, degrees(snapshot[angle]));
  setText("confidence", confidence?.toFixed(2) ?? "–");
  for (const name of ["visitors", "engaged", "visits", "engaged_visits"]) setText(name, counts?.[name] ?? "–");
  showAlerts(snapshot.alerts);
  showAdvice(snapshot);
  showEvents(snapshot);
}
