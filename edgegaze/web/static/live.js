// The live view: the dot and its heatmap, or directions where there is no model.
import { byId, connect, fillScreen, isFullScreen, place } from "./common.js";
import { showDirections } from "./directions.js";
import { Heatmap } from "./heat.js";
import { LEAST_CONFIDENCE, Latest, showDot, sideBeyond, toFractions } from "./status.js";

const CAUTIONS = {
  one_eye: "Only one eye can be seen.",
  head_out_of_range: "The head is outside the calibrated range.",
  unfamiliar: "The eyes look different from the calibration.",
  eyes_disagree: "The two eyes point far apart.",
};
const FADING_MS = 200;

const heatmap = new Heatmap(byId("heat")), latest = new Latest(redraw);
const topUp = byId("live").querySelector("[data-action=top_up]");
let view, isDrawDue = false, isStale = false;

export function showLive(message) {
  // Only now: a file starts to play when the first client connects.
  if (!view) connect("gaze", { onMessage: receive });
  if (!view) setInterval(redraw, FADING_MS);
  if (message.step !== view?.step) heatmap.clear();
  [view, isStale] = [message, false];
  latest.reset(view.is_running);
  byId("regions").replaceChildren(...(view.regions ?? []).map(regionBox));
  byId("directions").hidden = Boolean(view.screen);
  byId("clear").hidden = !view.screen;
  byId("open-board").hidden = !view.has_board;
}

function regionBox([name, ...edges]) {
  const box = Object.assign(document.createElement("div"), { textContent: name });
  const [left, top] = toFractions(view.screen, edges[0], edges[1]);
  const [right, bottom] = toFractions(view.screen, edges[2], edges[3]);
  place(box, left, top);
  box.style.width = `${100 * (right - left)}%`;
  box.style.height = `${100 * (bottom - top)}%`;
  return box;
}

function receive(row) {
  if ("event" in row) return;
  // The offer stays while the person looks down at the button, or blinks.
  const needsTopUp = row.status === "stale" || (row.status === "ok" && row.confidence < LEAST_CONFIDENCE);
  if (needsTopUp || (row.status === "ok" && !row.caution)) isStale = needsTopUp && Boolean(view.screen);
  latest.take(row);
}

function redraw() {
  if (isDrawDue || byId("live").hidden) return;
  isDrawDue = true;
  requestAnimationFrame(draw);
}

function draw() {
  isDrawDue = false;
  const { row } = latest, point = latest.point(view.screen), canTopUp = view.actions.includes("top_up");
  byId("status").textContent = latest.words(view.screen);
  byId("confidence").textContent = point && !sideBeyond(point) ? confidenceInWords(row.confidence) : "";
  const cure = canTopUp ? "A top-up takes ten seconds." : "Run edgegaze calibrate --top-up.";
  byId("caution").textContent = row?.status === "stale" || (isStale && row?.status === "ok") ? cure : CAUTIONS[row?.caution] ?? "";
  const wasHidden = topUp.hidden;
  topUp.hidden = !(isStale && canTopUp);
  if (wasHidden && !topUp.hidden) topUp.focus();
  byId("fill").hidden = !view.screen || isFullScreen() || !document.fullscreenEnabled;
  for (const box of byId("regions").children) box.classList.toggle("held", box.textContent === row?.region);

  const dot = byId("gaze");
  showDot(dot, point);
  if (point) {
    const [left, top, right, bottom] = view.screen;
    dot.style.width = `${(200 * row.expected_error) / (right - left)}%`;
    dot.style.height = `${(200 * row.expected_error) / (bottom - top)}%`;
  }
  if (view.screen) heatmap.draw(point, Boolean(row) && row.status !== "no_face");
  else showDirections(row);
}

function confidenceInWords(confidence) {
  const word = confidence >= 0.8 ? "High" : confidence >= 0.5 ? "Fair" : "Low";
  return `${word} confidence (${Math.round(20 * confidence) * 5}%).`;
}

byId("fill").onclick = fillScreen;
byId("clear").onclick = () => heatmap.clear();
byId("open-board").onclick = () => location.assign(`board${location.search}`);
