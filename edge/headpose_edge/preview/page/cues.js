// A countdown in sound and vibration, for an installer who is looking somewhere else.

import { byId, setText, sleep } from "./dom.js";

const COUNTDOWN = 3;
// Notes as hertz and milliseconds.
const CUES = {
  tick: [[660, 90]],
  start: [[990, 450]],
  done: [[784, 130], [988, 130], [1319, 320]],
  failed: [[311, 350], [233, 600]],
};
const GAP_MS = 40;

let audio;

function play(cue) {
  navigator.vibrate?.(CUES[cue].flatMap(([, ms]) => [ms, 2 * GAP_MS]));
  let at = audio.currentTime;
  for (const [frequency, ms] of CUES[cue]) {
    const note = new OscillatorNode(audio, { frequency, type: "triangle" });
    note.connect(audio.destination);
    note.start(at);
    note.stop(at + ms / 1000);
    at += (ms + GAP_MS) / 1000;
  }
}

// Counts down, then awaits `record`. Gives its result, or null if the installer cancels.
// Call it from a press, without which a browser makes no sound.
export async function afterCountdown(instruction, during, record) {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // past an iPhone's mute switch
  audio ??= new AudioContext();
  audio.resume();
  const dialog = byId("cue");
  const cancelled = new Promise((resolve) => (byId("cancel").onclick = dialog.oncancel = () => resolve(true)));
  setText("cue-text", instruction);
  dialog.className = "";
  dialog.showModal();
  try {
    for (let count = COUNTDOWN; count > 0; count--) {
      setText("cue-count", count);
      play("tick");
      if (await Promise.race([cancelled, sleep(1000)])) return null;
    }
    dialog.className = "recording";
    setText("cue-count", during);
    play("start");
    const result = await record();
    play("done");
    return result;
  } catch (error) {
    play("failed");
    throw error;
  } finally {
    dialog.close();
  }
}
