// Text reaches the page only as text nodes, so a zone's name can never become markup.

const FRAME_MS = 100;
const RETRY_MS = 1000;
const SMALL_FACE_PIXELS = 40;
const MAP = { yaw: 100, pitch: 60 };

const byId = (id) => document.getElementById(id);
const words = (name) => name.replaceAll("_", " ");
const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));
const degrees = (angle) => (angle === null ? "–" : `${Math.round(angle) || 0}°`);
const visitor = ({ visit }) => `#${visit.slice(0, 3)}`;
const lasting = (seconds) => `${seconds.toFixed(1)} s`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function setText(id, text) {
  if (byId(id).textContent !== String(text)) byId(id).textContent = text;
}

function setChip(id, text, tone = "") {
  setText(id, text ?? "");
  Object.assign(byId(id), { className: `chip ${tone}`, hidden: !text });
}

function showNotice(text) {
  setText("notice", text);
  byId("notice").hidden = !text;
  byId("picture").hidden = Boolean(text);
  if (text) byId("overlay").replaceChildren();
}

// The region that the user has dragged out, as x, y, w and h in shares of the picture.
let drawn = null;

function measureRegions(overlay) {
  let start = null;
  const percents = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const { width, height } = overlay.viewBox.baseVal;
    return [x / width, y / height].map((share) => Math.round(100 * Math.max(0, Math.min(1, share))));
  };
  overlay.onpointerdown = (event) => {
    start = percents(event);
    overlay.setPointerCapture(event.pointerId);
    overlay.onpointermove(event);
  };
  overlay.onpointermove = (event) => {
    if (!overlay.hasPointerCapture(event.pointerId)) return;
    const end = percents(event);
    const size = end.map((value, axis) => Math.abs(value - start[axis]));
    const corner = end.map((value, axis) => Math.min(value, start[axis]));
    drawn = size.every(Boolean) ? [...corner, ...size].map((percent) => percent / 100) : null;
    setText("drawn", drawn ? `[${drawn.map((share) => share.toFixed(2)).join(", ")}]` : "");
  };
}

function showPicture({ picture, faces, id, zone, layout }) {
  const { width, height } = picture;
  const overlay = byId("overlay");
  const font = 14 / Math.min(overlay.clientWidth / width, overlay.clientHeight / height);

  const frame = (kind, [x, y, w, h], label, baseline, ...rest) => {
    const left = Math.max(0, Math.min(x, width - font * 0.6 * label.length)) + font / 3;
    return svg("g", { class: kind },
      svg("rect", { x, y, width: w, height: h }), ...rest,
      svg("text", { x: left, y: Math.max(font, baseline), "font-size": font }, label));
  };
  const region = (kind, [x, y, w, h], label) =>
    frame(kind, [x * width, y * height, w * width, h * height], label, (y + h) * height - font / 2);
  const head = (face) => {
    const [x, y, w, h] = face.box;
    const [x1, y1] = [x + w / 2, y + h / 2];
    const axes = face.axes.map(([across, down], axis) => {
      const length = w * (axis === 2 ? 0.8 : 0.4);
      return svg("line", { class: `axis-${axis}`, x1, y1, x2: x1 + across * length, y2: y1 + down * length });
    });
    const direction = (face.id === id ? zone : face.zone) ?? words(face.pose);
    const label = face.visit ? `${visitor(face)}: ${direction}` : direction;
    return frame(face.id === id ? "subject" : "other", face.box, label, y - font / 2, ...axes);
  };

  byId("picture").src = `data:image/jpeg;base64,${picture.jpeg}`;
  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  overlay.replaceChildren(
    ...(layout.region[2] * layout.region[3] < 1 ? [region("region", layout.region, "subject's region")] : []),
    ...layout.ignore.map((ignored) => region("ignored", ignored, "ignored")),
    ...(drawn ? [region("drawn", drawn, "")] : []),
    ...faces.map(head));
}

function showMap({ faces, id, zone, layout }) {
  byId("zones").replaceChildren(...layout.zones.map(({ name, yaw, pitch }) => {
    const [left, right] = yaw.map((angle) => clamp(angle, MAP.yaw));
    const [bottom, top] = pitch.map((angle) => -clamp(angle, MAP.pitch));
    return svg("g", { class: name === zone ? "good" : "" },
      svg("rect", { x: left, y: top, width: right - left, height: bottom - top }),
      svg("text", { x: (left + right) / 2, y: top + 7, "text-anchor": "middle" }, name));
  }));
  byId("directions").replaceChildren(...faces.filter((face) => face.yaw !== null).map((face) =>
    svg("circle", {
      class: face.id === id ? "subject" : "other",
      r: face.id === id ? 3 : 2,
      cx: clamp(face.yaw, MAP.yaw),
      cy: -clamp(face.pitch ?? 0, MAP.pitch),
    })));
}

const SENTENCES = {
  face_found: () => "Face found",
  face_lost: (e) => `Face lost after ${lasting(e.duration)}`,
  pose_changed: (e) => `Turned to ${words(e.pose)}`,
  zone_entered: (e) => `Entered ${e.zone}`,
  zone_left: (e) => `Left ${e.zone} after ${lasting(e.duration)}`,
  alert_started: (e) => `Alert: ${words(e.alert)}${e.cause ? ` (${e.problem ?? e.cause})` : ""}`,
  alert_ended: (e) => `Ended: ${words(e.alert)}, after ${lasting(e.duration)}`,
  visit_started: () => "Visit started",
  visit_ended: (e) => `Visit of ${lasting(e.duration)}, ${lasting(e.attention_seconds)} engaged`,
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
      event.visit ? `${visitor(event)}: ` : "", SENTENCES[event.type](event))));
}

function showAlerts(alerts) {
  // A screen reader would announce the list again at each rebuild.
  if (byId("alerts").textContent === alerts.map(words).join("")) return;
  byId("alerts").replaceChildren(...alerts.map((alert) => html("li", {}, words(alert))));
}

function advice({ picture, faces, id, calibration, layout }) {
  if (!picture) return "";
  const subject = faces.find((face) => face.id === id);
  if (!faces.length) return "No face in view.";
  if (!subject) return "No face in view is the subject.";
  if (calibration === "calibrating") return "Look straight ahead and hold still.";
  const [x, y, w, h] = subject.box;
  if (Math.max(-x, -y, x + w - picture.width, y + h - picture.height) > w / 10)
    return "The face reaches outside the picture. Turn the camera toward it, or move it back.";
  if (w < SMALL_FACE_PIXELS) return `The face is only ${w} pixels wide. Move closer or raise the camera's width.`;
  if (calibration === "uncalibrated" && layout.profile)
    return "Angles are measured from the camera. Look straight ahead and run “headpose calibrate”.";
  return `The face is ${w} pixels wide, in a picture of ${picture.width} × ${picture.height}.`;
}

function showSubject({ pose, zone, yaw, pitch, roll, confidence }) {
  setText("zone", zone ?? "–");
  setText("pose", words(pose));
  for (const [id, angle] of Object.entries({ yaw, pitch, roll })) setText(id, degrees(angle));
  setText("confidence", confidence?.toFixed(2) ?? "–");
}

function show(snapshot) {
  const { layout, picture, paused, calibration, counts, events } = snapshot;
  setText("device", layout.device);
  setChip("profile", layout.profile);
  setChip("calibration", calibration, calibration === "calibrated" ? "good" : "warn");
  setChip("link", picture ? "live" : paused ? "paused" : "no picture", picture ? "good" : "warn");
  const fault = snapshot.alerts.includes("camera_fault") && events.findLast((event) => event.problem);
  showNotice(picture ? "" : paused ? "Monitoring is paused" : fault?.problem ?? "The camera gives no picture");
  if (picture) showPicture(snapshot);
  showAlerts(snapshot.alerts);
  setText("advice", advice(snapshot));
  showSubject(snapshot);
  showMap(snapshot);
  byId("counts").hidden = !counts;
  for (const [id, count] of Object.entries(counts ?? {})) setText(id, count);
  showEvents(snapshot);
}

// An old picture must not pass for a live one.
function showDisconnected() {
  setChip("link", "disconnected", "bad");
  showNotice("No answer from the service. Trying again…");
  showAlerts([]);
  setText("advice", "");
  showSubject({ pose: "–", zone: null, yaw: null, pitch: null, roll: null, confidence: null });
  byId("directions").replaceChildren();
}

async function fetchSnapshot() {
  try {
    const response = await fetch("snapshot", { signal: AbortSignal.timeout(10000) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh() {
  const started = performance.now();
  const snapshot = await fetchSnapshot();
  const pause = snapshot ? FRAME_MS - (performance.now() - started) : RETRY_MS;
  // Animation frames stop in a hidden tab, and so does the device's work for it.
  setTimeout(() => requestAnimationFrame(refresh), pause);
  if (snapshot) show(snapshot);
  else showDisconnected();
}

measureRegions(byId("overlay"));
refresh();
