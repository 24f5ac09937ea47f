"use strict";
const $ = (id) => document.getElementById(id);
const { profile, series, episodes, zones, cell, heat } = JSON.parse($("data").textContent);
const times = series.hundredths.map((each) => each / 100);
const [INK, QUIET, GRID, GREY, RED, GREEN, BLUE, AMBER] =
  ["#1c2430", "#5b6675", "#e4e8ee", "#c5cbd3", "#cf2e2e", "#2f9461", "#2468c8", "#e09a1a"];
const ZONE_COLOURS = ["#58b287", "#5b9be0", "#a47fd6", "#e58a4e", "#d873a8", "#4fb8c4", "#b3a43c"];
const LEFT = 84, GAP = 8, AXIS = 20, SHORTEST_VIEW = 2, MOST_LANES = 8;
const zoneColour = (place) => ZONE_COLOURS[place % ZONE_COLOURS.length];
const length = Math.max(times.at(-1), series.step);
const has = (values) => values.some((value) => value !== null);
const largest = (values, least) => values.reduce((most, v) => Math.max(most, Math.abs(v)), least);
let view = [0, length], pointer = null, dragStart = null;

function clock(seconds, decimals = 1) {
  const whole = Math.round(seconds * 10) / 10, minutes = Math.floor(whole / 60);
  const rest = (whole % 60).toFixed(decimals).padStart(decimals ? 4 : 2, "0");
  if (minutes < 60) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

function sampleAt(seconds) {
  let low = 0, high = times.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= seconds) low = middle;
    else high = middle - 1;
  }
  return low;
}

function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function box(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

function write(pen, colour, text, x, y, align = "left", most = undefined) {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y, most);
}

// The timeline is a stack of rows. Each paints itself between `top` and `top + height`.

const plotWidth = () => $("timeline").clientWidth - LEFT;
const toX = (seconds, width) => LEFT + ((seconds - view[0]) / (view[1] - view[0])) * width;
const toSeconds = (x) => view[0] + Math.max(0, Math.min(1, (x - LEFT) / plotWidth())) * (view[1] - view[0]);
const visible = () => [sampleAt(view[0]), Math.min(sampleAt(view[1]) + 1, times.length - 1)];

function curveRow(label, values, low, high, unit, band) {
  const paint = (pen, top, height, width) => {
    const toY = (value) => top + (height * (high - Math.max(low, Math.min(high, value)))) / (high - low);
    if (band) box(pen, "#58b28722", LEFT, toY(band[1]), width, toY(band[0]) - toY(band[1]));
    box(pen, GREY, LEFT, toY(0) - 0.5, width, 1);
    const [first, last] = visible();
    if (last - first > 2 * width) {
      // Where many samples share a pixel, a bar spans them all: a long line is slow to draw.
      for (let x = 0, i = first; x < width; x++) {
        const until = view[0] + ((x + 1) / width) * (view[1] - view[0]);
        let least = Infinity, most = -Infinity;
        for (i = Math.max(i - 1, first); times[i] < until; i++)
          if (values[i] !== null) [least, most] = [Math.min(least, values[i]), Math.max(most, values[i])];
        if (least <= most) box(pen, BLUE, LEFT + x, toY(most) - 0.75, 1, toY(least) - toY(most) + 1.5);
      }
      return;
    }
    pen.beginPath();
    for (let i = first; i <= last; i++) {
      if (values[i] === null) continue;
      const x = toX(times[i], width), y = toY(values[i]);
      if (i === first || values[i - 1] === null) pen.moveTo(x - 1, y);
      pen.lineTo(x, y);
    }
    Object.assign(pen, { strokeStyle: BLUE, lineWidth: 1.5, lineJoin: "round" }).stroke();
  };
  return { label, height: band ? 96 : 52, paint, scale: [high + unit, low + unit] };
}

// `kindAt` gives a sample's colour and name. Only the `rare` colour is kept a pixel wide.
function stripRow(label, kindAt, rare) {
  const paint = (pen, top, height, width) => {
    const [first, last] = visible();
    for (const pass of [false, true]) {
      for (let start = first, end; start <= last; start = end) {
        const [colour, name] = kindAt(start) ?? [];
        for (end = start + 1; end <= last && kindAt(end)?.[1] === name; ) end++;
        if (!colour || (colour === rare) !== pass) continue;
        const left = Math.max(LEFT, toX(times[start], width));
        const wide = toX(times[end] ?? length, width) - left;
        box(pen, colour, left, top, pass ? Math.max(wide, 1) : wide, height);
        if (wide > 24 && pen.measureText(name).width < wide - 8) write(pen, INK, name, left + 4, top + 11);
      }
    }
  };
  return { label, height: 20, paint };
}

function episodeRow() {
  const laneEnds = [];
  const lanes = episodes.map(([start, end]) => {
    const free = laneEnds.findIndex((until) => until <= start);
    const lane = Math.min(free < 0 ? laneEnds.length : free, MOST_LANES - 1);
    laneEnds[lane] = end;
    return lane;
  });
  const paint = (pen, top, height, width) =>
    episodes.forEach(([start, end, name, standsOut], place) => {
      if (end < view[0] || start > view[1]) return;
      const left = Math.max(LEFT, toX(start, width)), wide = Math.max(toX(end, width) - left, 2);
      const y = top + 22 * lanes[place];
      box(pen, profile !== "kiosk" ? RED : standsOut ? GREEN : GREY, left, y, wide, 20);
      const needed = pen.measureText(name).width + 8;
      const room = toX(episodes[place + 1]?.[0] ?? view[1], width) - left - wide;
      if (needed < wide) write(pen, standsOut ? "#fff" : INK, name, left + 4, y + 11);
      else if (needed < room) write(pen, INK, name, left + wide + 4, y + 11);
    });
  return { label: profile === "kiosk" ? "Visits" : "Alerts", height: 22 * Math.max(laneEnds.length, 1) - 2, paint };
}

function listRows() {
  const ahead = zones.find(({ yaw, pitch }) => yaw[0] < 0 && yaw[1] > 0 && pitch[0] < 0 && pitch[1] > 0);
  const zoneKinds = zones.map((zone, place) => [zoneColour(place), zone.name]);
  const [noZone, offRoad] = [[GREY, "no zone"], [AMBER, "off the road"]];
  const eyeKinds = [["#dbe7f7", "open"], [AMBER, "closed"]];
  const topSpeed = Math.ceil(largest(series.speed, 10) / 10) * 10;
  return [
    profile && episodeRow(),
    profile === "vehicle" && stripRow("Glances", (i) => (series.off_road[i] ? offRoad : null), AMBER),
    profile === "kiosk" && curveRow("People", series.people, 0, largest(series.people, 2), ""),
    stripRow("Zone", (i) => zoneKinds[series.zone[i]] ?? (series.yaw[i] === null ? null : noZone)),
    has(series.eyes) && stripRow("Eyes", (i) => eyeKinds[series.eyes[i]], AMBER),
    { ...curveRow("Yaw", series.yaw, -90, 90, "°", ahead?.yaw ?? [0, 0]), scale: ["left 90°", "right 90°"] },
    has(series.pitch) &&
      { ...curveRow("Pitch", series.pitch, -60, 60, "°", ahead?.pitch ?? [0, 0]), scale: ["up 60°", "down 60°"] },
    has(series.speed) &&
      curveRow("Speed", series.speed, series.speed.some((v) => v < 0) ? -10 : 0, topSpeed, " km/h"),
  ].filter(Boolean);
}
const rows = listRows();

function drawTimeline() {
  const bottom = rows.reduce((sum, row) => sum + row.height + GAP, 0) - GAP;
  const pen = prepare($("timeline"), bottom + AXIS), width = plotWidth();
  const wanted = ((view[1] - view[0]) * 80) / width;
  const tick = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800].find((each) => each >= wanted) ??
    Math.ceil(wanted / 3600) * 3600;
  let top = 0;
  for (const row of rows) {
    write(pen, INK, row.label, 0, top + row.height / 2);
    row.scale?.forEach((text, i) => write(pen, QUIET, text, LEFT - 6, top + 6 + i * (row.height - 12), "right"));
    pen.save();
    pen.beginPath();
    pen.rect(LEFT, top - 1, width, row.height + 2);
    pen.clip();
    box(pen, "#f7f8fa", LEFT, top, width, row.height);
    for (let at = Math.ceil(view[0] / tick) * tick; at <= view[1]; at += tick)
      box(pen, GRID, toX(at, width), top, 1, row.height);
    row.paint(pen, top, row.height, width);
    pen.restore();
    top += row.height + GAP;
  }
  for (let at = Math.ceil(view[0] / tick) * tick; toX(at, width) < LEFT + width - 20; at += tick)
    write(pen, QUIET, clock(at, tick < 1 ? 1 : 0), toX(at, width), bottom + 12, "center");
  drawPointer();
}

function drawPointer() {
  const ends = [dragStart ?? pointer, pointer].map((seconds) => toX(seconds, plotWidth()));
  $("pointer").hidden = pointer === null;
  $("pointer").style.left = `${Math.min(...ends)}px`;
  $("pointer").style.width = `${Math.abs(ends[1] - ends[0])}px`;
  $("readout").textContent = pointer === null ? `${clock(view[0])} to ${clock(view[1])}` : describe(pointer);
}

function describe(seconds) {
  const i = sampleAt(seconds), { yaw, pitch, eyes, zone, speed } = series;
  return [
    clock(times[i]),
    yaw[i] === null ? "nobody seen" : `yaw ${yaw[i]}°`,
    pitch[i] !== null && `pitch ${pitch[i]}°`,
    zones[zone[i]]?.name,
    eyes[i] !== null && `eyes ${eyes[i] ? "closed" : "open"}`,
    speed[i] !== null && `${speed[i]} km/h`,
    ...episodes.filter(([start, end]) => start <= seconds && seconds <= end).map((each) => each[2]),
  ].filter(Boolean).join(" · ");
}

function show(from, to) {
  const span = Math.min(Math.max(to - from, SHORTEST_VIEW), length);
  const start = Math.max(0, Math.min((from + to - span) / 2, length - span));
  view = [start, start + span];
  drawTimeline();
}

function drawMap() {
  const width = $("map").clientWidth, perDegree = width / 190, height = Math.round(130 * perDegree);
  const pen = prepare($("map"), height);
  const toX = (yaw) => width / 2 - Math.max(-95, Math.min(95, yaw)) * perDegree;
  const toY = (pitch) => (55 - Math.max(-75, Math.min(55, pitch))) * perDegree;
  box(pen, "#f7f8fa", 0, 0, width, height);
  for (let angle = -90; angle <= 90; angle += 30) {
    box(pen, GRID, toX(angle), 0, 1, height);
    if (Math.abs(angle) < 90) box(pen, GRID, 0, toY(angle), width, 1);
  }
  const outlines = zones.map(({ yaw, pitch }) =>
    [toX(yaw[1]), toY(pitch[1]), toX(yaw[0]) - toX(yaw[1]), toY(pitch[0]) - toY(pitch[1])]);
  outlines.forEach((outline, place) => {
    box(pen, `${zoneColour(place)}30`, ...outline);
    Object.assign(pen, { strokeStyle: zoneColour(place), lineWidth: 1.5 }).strokeRect(...outline);
  });
  const longest = largest(heat.map((each) => each[2]), 0.1), side = cell * perDegree;
  for (const [yaw, pitch, seconds] of heat) {
    pen.globalAlpha = 0.12 + 0.88 * Math.sqrt(seconds / longest);
    box(pen, INK, toX(yaw * cell) - side / 2, toY(pitch * cell) - side / 2, side, side);
  }
  pen.globalAlpha = 1;
  outlines.forEach(([x, y, wide], place) => {
    const { name } = zones[place];
    if (pen.measureText(name).width < 1.5 * wide) write(pen, INK, name, x + 3, y + 9, "left", wide - 6);
  });
  write(pen, QUIET, "left 90°", 4, 9);
  write(pen, QUIET, "right 90°", width - 4, 9, "right");
  write(pen, QUIET, "up 55°", width / 2, 9, "center");
  write(pen, QUIET, "down 75°", width / 2, height - 9, "center");
}

$("timeline").onpointerdown = (event) => {
  dragStart = pointer = toSeconds(event.offsetX);
  event.target.setPointerCapture(event.pointerId);
  drawPointer();
};
$("timeline").onpointermove = (event) => {
  pointer = toSeconds(event.offsetX);
  drawPointer();
};
$("timeline").onpointerup = () => {
  const ends = [dragStart ?? pointer, pointer].sort((a, b) => a - b);
  dragStart = null;
  if (ends[1] - ends[0] <= (view[1] - view[0]) / 200) return;
  pointer = null;
  show(...ends);
};
$("timeline").onpointerleave = $("timeline").onpointercancel = (event) => {
  if (event.type === "pointerleave" && event.pointerType === "touch") return; // a tap's readout stays
  dragStart = pointer = null;
  drawPointer();
};
const moveEnds = (from, to) => () => {
  const span = view[1] - view[0];
  show(view[0] + from * span, view[1] + to * span);
};
$("earlier").onclick = moveEnds(-0.5, -0.5);
$("later").onclick = moveEnds(0.5, 0.5);
$("out").onclick = moveEnds(-1, 1);
$("whole").onclick = () => show(0, length);
$("episodes").onclick = ({ target }) => {
  const row = target.closest("tr"), place = row?.querySelector("[data-episode]")?.dataset.episode;
  if (place === undefined) return;
  document.querySelector(".chosen")?.classList.remove("chosen");
  row.classList.add("chosen");
  const [start, end, name] = episodes[place];
  pointer = null;
  show(start - (name === "accumulated_glances" ? 32 : 8), end + 3);
  $("timeline").scrollIntoView({ block: "nearest" });
};
for (const swatch of document.querySelectorAll("[data-zone]"))
  swatch.style.background = zoneColour(swatch.dataset.zone);
onresize = () => [drawTimeline(), drawMap()];
onresize();
