// The camera's picture, with faces and regions drawn over it.

import { byId, html, onChange, svg, words } from "./dom.js";
import { Labels } from "./labels.js";

const FONT_PIXELS = 14;
const SMALLEST_DRAG = 0.03; // of each side; less is a slip of the finger
const LEGENDS = {
  vehicle: { good: "On the road", warn: "Looking away", quiet: "Not the driver" },
  kiosk: { good: "Engaged", warn: "Not engaged", quiet: "Not counted" },
  none: { good: "Looking ahead", warn: "Looking away", quiet: "Not the subject" },
};

export const visitorName = ({ visit }) => `#${visit.slice(0, 3)}`;
export const isWhole = ([, , w, h]) => w * h >= 1;

export function toneOf(face, { id, zone, off_road, layout }) {
  if (layout.profile === "kiosk") return face.visit ? (face.engaged ? "good" : "warn") : "quiet";
  if (face.id !== id) return "quiet";
  return !off_road && layout.zones.some((each) => each.main && each.name === zone) ? "good" : "warn";
}

export const showLegend = onChange((profile) =>
  byId("legend").replaceChildren(
    ...Object.entries(LEGENDS[profile ?? "none"]).map(([tone, text]) => html("li", { class: tone }, text))));

// Decoded before it is shown, or the stage would blink between two pictures.
export async function decodePicture({ jpeg }) {
  const image = new Image();
  image.src = `data:image/jpeg;base64,${jpeg}`;
  await image.decode();
  return image.src;
}

// `regions` has `region` and `ignore`, as the layout does.
export function showOverlay(snapshot, regions) {
  const { picture, faces, id, zone, layout } = snapshot;
  const { width, height } = picture;
  const overlay = byId("overlay");
  const font = FONT_PIXELS / Math.min(overlay.clientWidth / width, overlay.clientHeight / height);
  if (!Number.isFinite(font)) return; // the stage is hidden
  const labels = new Labels({ x: 0, y: 0, width, height }, font);

  const box = ([x, y, w, h]) => svg("rect", { x, y, width: w, height: h });
  const region = (kind, [x, y, w, h], name) =>
    svg("g", { class: kind },
      box([x * width, y * height, w * width, h * height]),
      labels.place(name, (x + w / 2) * width, (y + h) * height - font * 1.5, width));
  const head = (face) => {
    const [x, y, w, h] = face.box;
    const [x1, y1] = [x + w / 2, y + h / 2];
    const direction = (face.id === id ? zone : face.zone) ?? words(face.pose);
    const name = face.visit ? `${visitorName(face)} ${direction}` : direction;
    return svg("g", { class: `face ${toneOf(face, snapshot)}` },
      box(face.box),
      face.nose ? svg("line", { x1, y1, x2: x1 + face.nose[0] * w * 0.8, y2: y1 + face.nose[1] * w * 0.8 }) : "",
      face.id !== id && !face.visit ? "" : labels.place(name, x1, y - font * 1.5, Math.max(w, font * 9)));
  };

  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  overlay.replaceChildren(
    isWhole(regions.region) ? "" : region("region", regions.region, layout.profile === "vehicle" ? "seat" : "area"),
    ...regions.ignore.map((ignored) => region("ignored", ignored, "ignored")),
    ...faces.map(head));
}

// `moved` gets the box so far, as x, y, w and h in shares of the picture; `ended` gets the last
// box, or null for a slip or an interrupted drag. It works while the stage has the class "drawing".
export function onDrag(moved, ended) {
  const [stage, overlay] = [byId("stage"), byId("overlay")];
  let drag = null;
  const shares = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(overlay.getScreenCTM().inverse());
    const { width, height } = overlay.viewBox.baseVal;
    return [x / width, y / height].map((share) => Math.round(100 * Math.max(0, Math.min(1, share))));
  };
  const boxTo = (event) => {
    const end = shares(event);
    const corner = end.map((value, axis) => Math.min(value, drag.start[axis]));
    const size = end.map((value, axis) => Math.abs(value - drag.start[axis]));
    return [...corner, ...size].map((percent) => percent / 100);
  };
  // Or Chrome takes a quick drag for a fling, and swallows the next tap to stop it.
  stage.addEventListener("touchmove", (event) => drag && event.preventDefault(), { passive: false });
  stage.onpointerdown = (event) => {
    if (!event.isPrimary || event.button || !stage.matches(".drawing") || byId("picture").hidden) return;
    drag = { pointer: event.pointerId, start: shares(event) };
    stage.setPointerCapture(event.pointerId);
    event.preventDefault(); // or the mouse selects the notice's text, and then drags that
  };
  stage.onpointermove = (event) => {
    if (event.pointerId === drag?.pointer) moved(boxTo(event));
  };
  stage.onpointerup = stage.onpointercancel = (event) => {
    if (event.pointerId !== drag?.pointer) return;
    const box = boxTo(event);
    drag = null;
    ended(event.type === "pointerup" && Math.min(box[2], box[3]) >= SMALLEST_DRAG ? box : null);
  };
}
