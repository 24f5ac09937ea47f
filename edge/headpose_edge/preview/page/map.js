// The zones, and where each head points, on a map of yaw and pitch as the person sees it.

import { byId, onChange, svg } from "./dom.js";
import { Labels } from "./labels.js";
import { toneOf } from "./picture.js";

const [YAW, PITCH, FONT] = [100, 55, 6.4];
const COLOURS = ["#7dd3fc", "#f9a8d4", "#c4b5fd", "#fdba74", "#5eead4", "#e2e8f0", "#fca5a5"];
// Where the scale is written.
const MARGINS = [
  { x: -YAW, y: -PITCH, width: 2 * YAW, height: 10 },
  { x: -YAW, y: PITCH - 9, width: 2 * YAW, height: 9 },
  { x: -YAW, y: -38, width: 18, height: 9 },
  { x: -YAW, y: 29, width: 18, height: 9 },
];

const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

// Counted from the end, where the profile's zones are, so that they keep their colours.
export const zoneColour = (zone, zones) =>
  zone.main ? "#4ade80" : COLOURS[zones.filter((each) => !each.main).reverse().indexOf(zone) % COLOURS.length];

const showZones = onChange((zones) => {
  const labels = new Labels({ x: -YAW, y: -PITCH, width: 2 * YAW, height: 2 * PITCH }, FONT, [...MARGINS]);
  const drawn = zones.map((zone) => {
    const [right, left] = zone.yaw.map((angle) => -clamp(angle, YAW));
    const [bottom, top] = zone.pitch.map((angle) => -clamp(angle, PITCH));
    const color = zoneColour(zone, zones);
    return [
      svg("rect", { x: left, y: top, width: right - left, height: bottom - top, color }),
      labels.place(zone.name, (left + right) / 2, top + 1, Math.max(right - left, 50), { color }),
    ];
  });
  byId("zone-boxes").replaceChildren(...drawn.map(([box]) => box));
  byId("zone-labels").replaceChildren(...drawn.map(([, label]) => label));
});

export function showMap(snapshot) {
  const { faces, id, zone, layout } = snapshot;
  showZones(layout.zones);
  layout.zones.forEach(({ name }, index) =>
    byId("zone-boxes").children[index].classList.toggle("current", name === zone));
  byId("directions").replaceChildren(...faces.filter((face) => face.yaw !== null).map((face) =>
    svg("circle", {
      class: toneOf(face, snapshot),
      r: face.id === id ? 3 : 2,
      cx: -clamp(face.yaw, YAW - 3),
      cy: -clamp(face.pitch ?? 0, PITCH - 3),
    })));
}
