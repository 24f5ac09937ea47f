// The read-only page.

import { byId, setText } from "./dom.js";
import { redraw, showProfile, view, watch } from "./live.js";
import { onDrag } from "./picture.js";

function measure(box) {
  view.regions = (layout) => (box ? { ...layout, region: box } : layout);
  setText("drawn", box ? `[${box.map((share) => share.toFixed(2)).join(", ")}]` : "");
  redraw();
}

document.title = "Head pose preview";
byId("measure").hidden = false;
byId("stage").classList.add("drawing");
onDrag(measure, measure);
showProfile(null);
watch(async (signal) => {
  const response = await fetch("snapshot", { signal });
  return response.ok ? response.json() : null;
});
