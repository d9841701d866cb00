// The live dot, its heatmap, and the tracker's state in words.
import { byId, connect, fillScreen, isFullScreen, place } from "./common.js";

const STATUSES = {
  ok: "Tracking.",
  no_face: "No face in view.",
  eyes_closed: "The eyes are closed or hidden.",
  stale: "The calibration no longer fits: other light, another seat or another person.",
  mirrored: "The picture is a mirror image of the calibration's. Change --hflip, or calibrate again.",
};
const CAUTIONS = {
  one_eye: "Only one eye can be seen.",
  head_out_of_range: "The head is outside the calibrated range.",
  unfamiliar: "The eyes look different from the calibration.",
};
const COLUMNS = 96, ROWS = 96; // Cells of the heatmap.
const SPREAD = 0.04; // Of the window's shorter side.
const HALF_LIFE_SECONDS = 20, FULL_HEAT_SECONDS = 0.7, LONGEST_STEP_SECONDS = 0.2, SILENCE_MS = 1500;

const heat = new Float32Array(COLUMNS * ROWS);
const canvas = Object.assign(byId("heat"), { width: COLUMNS, height: ROWS });
const topUp = byId("live").querySelector("[data-action=top_up]");
let view, row, silence, isConnected = false, isDrawDue = false, isStale = false;

export function showLive(message) {
  view = message;
  row = null;
  isStale = false;
  heat.fill(0);
  byId("regions").replaceChildren(...(view.regions ?? []).map(regionBox));
  draw();
  // Only now: a file starts to play when the first client connects.
  if (!isConnected) connect("gaze", receive);
  isConnected = true;
}

function toScreen(x, y) {
  const [left, top, right, bottom] = view.screen;
  return [(x - left) / (right - left), (y - top) / (bottom - top)];
}

function regionBox([name, ...edges]) {
  const box = Object.assign(document.createElement("div"), { textContent: name });
  const [left, top] = toScreen(edges[0], edges[1]), [right, bottom] = toScreen(edges[2], edges[3]);
  place(box, left, top);
  box.style.width = `${100 * (right - left)}%`;
  box.style.height = `${100 * (bottom - top)}%`;
  return box;
}

function receive(message) {
  if ("event" in message) return;
  const seconds = row ? Math.min(Math.max(message.time - row.time, 0), LONGEST_STEP_SECONDS) : 0;
  row = message;
  if (row.status === "ok") warm(...toScreen(row.smooth_x, row.smooth_y), seconds);
  // The offer stays while the person looks down at the button, or blinks.
  if (row.status === "stale" || (row.status === "ok" && !row.caution)) isStale = row.status === "stale";
  clearTimeout(silence);
  silence = setTimeout(() => { row = null; draw(); }, SILENCE_MS); // An old point is never left standing.
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function warm(x, y, seconds) {
  const kept = 0.5 ** (seconds / HALF_LIFE_SECONDS);
  const spread = SPREAD * Math.min(innerWidth, innerHeight);
  for (let cell = 0; cell < heat.length; cell++) {
    const across = (((cell % COLUMNS) + 0.5) / COLUMNS - x) * innerWidth;
    const down = ((Math.floor(cell / COLUMNS) + 0.5) / ROWS - y) * innerHeight;
    heat[cell] = kept * heat[cell] + seconds * Math.exp(-(across ** 2 + down ** 2) / (2 * spread ** 2));
  }
}

function draw() {
  isDrawDue = false;
  const isAnswered = row?.status === "ok", canTopUp = view.actions.includes("top_up");
  byId("status").textContent = row ? STATUSES[row.status] : "Waiting for the tracker.";
  byId("confidence").textContent = isAnswered ? confidenceInWords(row.confidence) : "";
  const cure = canTopUp ? "A top-up takes ten seconds." : "Run edgegaze calibrate --top-up.";
  byId("caution").textContent = row?.status === "stale" ? cure : CAUTIONS[row?.caution] ?? "";
  const wasHidden = topUp.hidden;
  topUp.hidden = !(isStale && canTopUp);
  if (wasHidden && !topUp.hidden) topUp.focus();
  byId("fill").hidden = isFullScreen() || !document.fullscreenEnabled;
  for (const box of byId("regions").children) box.classList.toggle("held", box.textContent === row?.region);

  const dot = byId("gaze"), [left, top, right, bottom] = view.screen;
  dot.hidden = !isAnswered;
  if (isAnswered) {
    place(dot, ...toScreen(row.smooth_x, row.smooth_y));
    dot.style.width = `${(200 * row.expected_error) / (right - left)}%`;
    dot.style.height = `${(200 * row.expected_error) / (bottom - top)}%`;
  }
  drawHeat();
}

function confidenceInWords(confidence) {
  const word = confidence >= 0.8 ? "High" : confidence >= 0.5 ? "Fair" : "Low";
  return `${word} confidence (${Math.round(20 * confidence) * 5}%).`;
}

function drawHeat() {
  const picture = new ImageData(COLUMNS, ROWS), hottest = Math.max(FULL_HEAT_SECONDS, ...heat);
  heat.forEach((seconds, cell) => {
    const level = Math.sqrt(seconds / hottest);
    picture.data.set([255, 30 + 210 * level ** 2, 50, 235 * level], 4 * cell);
  });
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

byId("fill").onclick = fillScreen;
byId("clear").onclick = () => { heat.fill(0); drawHeat(); };
