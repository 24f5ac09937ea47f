// Text reaches the page only as text nodes, so a name can never become markup.

export const byId = (id) => document.getElementById(id);
export const words = (name) => name.replaceAll("_", " ");
export const degrees = (angle) => (angle == null ? "–" : `${Math.round(angle) || 0}°`.replace("-", "−"));
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// The service's messages are written to follow "headpose: ".
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function setText(id, text, tone) {
  const node = byId(id);
  if (node.textContent !== String(text)) node.textContent = text;
  if (tone !== undefined) for (const each of ["good", "warn", "bad", "quiet"]) node.classList.toggle(each, each === tone);
}

// Calls `draw` only for a new value, so that nothing is rebuilt under a finger or a screen reader.
export function onChange(draw) {
  let last;
  return (value) => {
    const key = JSON.stringify(value);
    if (key !== last) draw(value);
    last = key;
  };
}
