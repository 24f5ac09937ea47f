// The setup steps. A step may have `enter`, `show` for each snapshot, and `unsaved`, which gives
// the request that would save what was entered, if anything was.

import { afterCountdown } from "./cues.js";
import { byId, degrees, html, onChange, sentence, setText, sleep } from "./dom.js";
import { redraw, view } from "./live.js";
import { zoneColour } from "./map.js";
import { isWhole, onDrag } from "./picture.js";
import { get, post } from "./session.js";

const ROTATION_CHECK_MS = 1500;
const WHOLE = [0, 0, 1, 1];

export const say = (text, tone = "") => setText("message", text, tone);

// Runs `work` with the controls off, and shows how it went. True if it did not fail or stop.
export async function attempt(work, success) {
  const main = document.querySelector("main");
  const focused = document.activeElement;
  main.inert = true;
  say("Working…", "quiet");
  try {
    const answer = await work();
    if (answer?.layout) view.latest.layout = answer.layout;
    if (!answer) say("");
    else if (answer.warning) say(answer.warning, "warn");
    else say(success, "good");
    return Boolean(answer);
  } catch (error) {
    say(sentence(error.message), "bad");
    return false;
  } finally {
    main.inert = false;
    if (focused?.matches("button")) focused.focus();
  }
}

function deviceStep() {
  const chosen = () => document.querySelector("[name=profile]:checked").value || null;
  return {
    enter({ profile, device }) {
      document.querySelector(`[name=profile][value="${profile ?? ""}"]`).checked = true;
      byId("name").value = device;
    },
    unsaved({ profile, device }) {
      const entered = { profile: chosen(), device: byId("name").value.trim() };
      return (entered.profile !== profile || entered.device !== device) && ["identity", entered];
    },
  };
}

function aimStep() {
  let checks = 0; // a newer one outdates the answer to an older

  function showFinding(turn) {
    const fault = turn === 180 ? "The picture is upside down." : "The picture is on its side.";
    if (turn === null) setText("upright", "Face the camera, to check that the picture is upright.", "quiet");
    else setText("upright", turn ? fault : "✓ The picture is upright.", turn ? "warn" : "good");
    byId("set-upright").hidden = !turn;
    byId("set-upright").onclick = () => move("turn", { degrees: turn });
  }

  async function keepChecking() {
    const check = ++checks;
    showFinding(null);
    while (check === checks && !byId("aim-step").hidden && !view.stopped) {
      const { turn } = await get("rotation").catch(() => ({ turn: null }));
      if (check === checks && turn !== null) showFinding(turn);
      await sleep(ROTATION_CHECK_MS);
      await new Promise(requestAnimationFrame);
    }
  }

  async function move(path, body) {
    const again = view.latest.status.calibration.source === "manual" ? " Calibrate again." : "";
    checks++;
    await attempt(() => post(path, body), `Saved.${again}`);
    keepChecking();
  }

  byId("turn-left").onclick = () => move("turn", { degrees: 270 });
  byId("turn-right").onclick = () => move("turn", { degrees: 90 });
  byId("mirror").onclick = () => move("mirror");
  return { enter: keepChecking, show: ({ layout }) => byId("mirror").setAttribute("aria-pressed", layout.mirror) };
}

function areaStep() {
  let drafts = []; // the saved regions, then each change to them
  let [tool, dragged] = ["region", null];
  const withBox = (box, kind = tool) => {
    const { region, ignore } = drafts.at(-1);
    return kind === "region" ? { region: box, ignore } : { region, ignore: [...ignore, box] };
  };

  function update() {
    const { region, ignore } = drafts.at(-1);
    for (const kind of ["region", "ignore"]) {
      byId(`draw-${kind}`).setAttribute("aria-pressed", kind === tool);
      byId(`${kind}-hint`).hidden = kind !== tool;
    }
    byId("undo").disabled = drafts.length < 2;
    byId("clear").disabled = isWhole(region) && !ignore.length;
    redraw();
  }
  const change = (apply) => (...given) => {
    apply(...given);
    update();
  };

  function aroundLargestFace() {
    const { faces, picture } = view.latest;
    const [face] = [...faces].sort((a, b) => b.box[2] - a.box[2]);
    if (!face) return say("No face is in view to draw a box round.", "bad");
    const [x, y, w, h] = face.box;
    const share = (pixels, side) => Math.round(100 * Math.max(0, Math.min(1, pixels / side)));
    const [left, right] = [x - w * 0.7, x + w * 1.7].map((edge) => share(edge, picture.width));
    const [top, bottom] = [y - h * 0.7, y + h * 1.9].map((edge) => share(edge, picture.height));
    drafts.push(withBox([left, top, right - left, bottom - top].map((percent) => percent / 100), "region"));
  }

  onDrag(change((box) => (dragged = box)), change((box) => {
    dragged = null;
    if (box) drafts.push(withBox(box));
  }));
  byId("draw-region").onclick = change(() => (tool = "region"));
  byId("draw-ignore").onclick = change(() => (tool = "ignore"));
  byId("around-me").onclick = change(aroundLargestFace);
  byId("undo").onclick = change(() => drafts.pop());
  byId("clear").onclick = change(() => drafts.push({ region: WHOLE, ignore: [] }));
  return {
    regions: () => (dragged ? withBox(dragged) : drafts.at(-1)),
    enter: change(({ region, ignore }) => ([drafts, tool] = [[{ region, ignore }], "region"])),
    unsaved: () => drafts.length > 1 && ["regions", drafts.at(-1)],
  };
}

function aheadStep() {
  const instruction = () =>
    ({ vehicle: "Look down the road", kiosk: "Look at the screen" })[view.latest.layout.profile] ?? "Look straight ahead";
  byId("calibrate").onclick = () =>
    attempt(() => afterCountdown(instruction(), "Hold still", () => post("calibrate")), "Calibrated, and saved.");
  byId("forget").onclick = () => attempt(() => post("reset-calibration"), "The calibration is forgotten.");
  return {
    show({ status: { calibration }, layout }) {
      const { source, yaw, pitch, problem } = calibration;
      const angles = `yaw ${degrees(yaw)}, pitch ${degrees(pitch)}`;
      const otherwise = layout.profile === "vehicle" ? "it learns straight ahead from the driver" : "facing the camera is straight ahead";
      if (source !== "manual") setText("straight-ahead", `Until you calibrate, ${otherwise}.`, "quiet");
      else if (problem) setText("straight-ahead", `The earlier calibration still holds: ${angles}.`, "warn");
      else setText("straight-ahead", `✓ The camera sees straight ahead at ${angles}.`, "good");
      byId("forget").disabled = !source;
    },
  };
}

function zonesStep() {
  function record(name) {
    const { layout, status } = view.latest;
    // Zones are measured from straight ahead, so they would slip while that is still being learned.
    if (layout.profile === "vehicle" && status.calibration.state !== "calibrated")
      return say("Calibrate first, in the step before this one.", "bad");
    const work = () => afterCountdown(`Look at “${name}”`, "Keep looking", () => post("record-zone", { name }));
    return attempt(work, `Saved “${name}”.`);
  }
  const widen = (name) => attempt(
    () => afterCountdown("Look at each corner in turn", "Keep going round", () => post("widen-zone", { name })),
    `Saved “${name}”.`);
  const remove = (name) => attempt(() => post("remove-zone", { name }), `Removed your “${name}”.`);

  // The road has no row: calibrating is what sets it.
  const listed = ({ zones, profile }) => zones.filter((zone) => !zone.main || zone.custom || profile !== "vehicle");
  const showList = onChange(({ zones, profile }) => byId("zone-list").replaceChildren(...listed({ zones, profile }).map((zone) => {
    const { name, yaw, pitch, main, custom } = zone;
    const button = (text, act) =>
      Object.assign(html("button", { "aria-label": `${text} ${name}` }, text), { onclick: () => act(name) });
    const span = (angles) => angles.map(degrees).join(" to ");
    const title = html("b", {}, name);
    title.style.color = zoneColour(zone, zones);
    return html("li", {},
      html("div", {}, title, html("small", { class: "quiet" }, `yaw ${span(yaw)}, pitch ${span(pitch)}`)),
      custom ? button(main ? "Reset" : "Remove", remove) : "",
      !main ? button("Record", record) : profile === "vehicle" ? "" : button("Widen", widen));
  })));

  byId("new-zone").onsubmit = async (event) => {
    event.preventDefault();
    const name = byId("zone-name").value.trim();
    if (!name) return say("Give the zone a name first.", "bad");
    if (await record(name)) byId("zone-name").value = "";
  };
  return { show: ({ layout }) => showList(layout) };
}

export const makeSteps = () => ({
  "device-step": deviceStep(),
  "aim-step": aimStep(),
  "area-step": areaStep(),
  "ahead-step": aheadStep(),
  "zones-step": zonesStep(),
  "check-step": {},
});
