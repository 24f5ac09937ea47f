// Placing labels so that none covers another or leaves the drawing.

import { svg } from "./dom.js";

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "100px system-ui, sans-serif";

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

export class Labels {
  constructor(bounds, fontSize, taken = []) {
    Object.assign(this, { bounds, fontSize, taken });
  }

  // A <text> as near as may be to the wanted middle of its top edge, or "" if there is no room.
  place(text, middle, top, longest, attributes = {}) {
    const { bounds, fontSize } = this;
    const measure = (letters) => (ruler.measureText(letters.join("")).width * fontSize) / 100;
    const letters = [...text].slice(0, 80);
    while (letters.length > 2 && measure(letters) > longest) letters.splice(-2, 2, "…");
    const [width, height] = [measure(letters) + fontSize / 2, fontSize * 1.3];
    const x = Math.max(bounds.x, Math.min(middle - width / 2, bounds.x + bounds.width - width));
    for (let attempt = 0; attempt < 24; attempt++) {
      const rows = attempt < 4 ? attempt : attempt % 2 ? (attempt + 3) / 2 : 1 - attempt / 2; // below first
      const box = { x, y: Math.max(bounds.y, top) + rows * height * 1.01, width, height };
      if (box.y < bounds.y || box.y + height > bounds.y + bounds.height) continue;
      if (this.taken.some((other) => overlap(box, other))) continue;
      this.taken.push(box);
      const place = { x: x + width / 2, y: box.y + fontSize, "font-size": fontSize, "text-anchor": "middle" };
      return svg("text", { ...attributes, ...place }, letters.join(""));
    }
    return "";
  }
}
