// A look-to-select board, and an example to copy: it makes its buttons the regions, and acts on their dwells.
// Add &words=Tea,Coffee,Later to its link for other words.
import { byId, connect, fillScreen, isFullScreen } from "./common.js";
import { Latest, showDot, toUnits } from "./status.js";

const WORDS = "Yes,No,Help,Drink,Thanks", UNDO = "Undo", MOST_WORDS = 11;
const SAME_PICK_MS = 1500; // A look and a click on one word, no farther apart than this, are one pick.
const TOP_UP = "A top-up takes ten seconds: edgegaze calibrate --top-up.";
const HELD_BACK = {
  dwell_unfamiliar: `Nothing was picked: this may not be the calibrated person, or the light has changed. ${TOP_UP}`,
  dwell_uncertain: `Nothing was picked: the gaze is too uncertain. Look at the middle of a word. ${TOP_UP}`,
};
const HELD_BACK_MS = 6000;
const TAKEN = "Another board has taken over. Click here to use this one.";

const asked = (new URLSearchParams(location.search).get("words") || WORDS).split(",").map((word) => word.trim());
const words = [...new Set(asked)].filter((word) => word && word !== UNDO);
const cells = new Map(), picks = [], latest = new Latest(showGaze);
let screenBox = null, send = null, learnt = 0, isTaken = false, lastPick = null, heldBackTimer = null;

function build() {
  const all = [...words, UNDO];
  all.forEach((word, index) => {
    const cell = document.createElement("button");
    cell.append(Object.assign(document.createElement("span"), { textContent: word }));
    cell.onclick = (event) => click(word, event);
    byId(index < all.length / 2 ? "upper" : "lower").append(cell);
    cells.set(word, cell);
  });
}

// A hidden board gives the regions back, so that nothing is picked unseen.
function sendRegions() {
  const boxes = [...cells].map(([word, cell]) => [word, boxOf(cell)]);
  if (isTaken) setTaken(false);
  send?.({ do: "regions", regions: document.hidden ? null : Object.fromEntries(boxes) });
}

function boxOf(cell) {
  const { left, top, right, bottom } = cell.getBoundingClientRect();
  const stretched = (share) => (share < 0.03 ? 0 : share > 0.97 ? 1 : share);
  const corner = (x, y) => toUnits(screenBox, stretched(x / innerWidth), stretched(y / innerHeight));
  return [...corner(left, top), ...corner(right, bottom)];
}

function receive(message) {
  if (!message.event) return latest.take(message);
  if (message.event === "regions") setTaken(!message.are_yours);
  if (message.event === "reply") {
    byId("fault").textContent = message.error ?? "";
    if (message.learnt) byId("learnt").textContent = `(${++learnt} learnt)`;
  }
  const cell = cells.get(message.region);
  if (!cell || isTaken || !message.event.startsWith("dwell")) return;
  if (message.event in HELD_BACK) return showHeldBack(HELD_BACK[message.event]);
  const isPicked = message.event === "dwell" && !document.hidden;
  const isFilling = message.event === "dwell_start" || message.event === "dwell_progress";
  showProgress(cell, isPicked ? 1 : isFilling ? message.progress : 0, isPicked);
  if (lastPick?.word === message.region && performance.now() < lastPick.until) {
    lastPick.until = isPicked || isFilling ? Infinity : performance.now() + SAME_PICK_MS;
  }
  if (!isPicked) return;
  showHeldBack("");
  pick(message.region, "look");
}

function showHeldBack(why) {
  byId("held-back").textContent = why;
  clearTimeout(heldBackTimer);
  if (why) heldBackTimer = setTimeout(showHeldBack, HELD_BACK_MS, "");
}

function setTaken(taken) {
  [isTaken, lastPick] = [taken, null];
  for (const cell of cells.values()) showProgress(cell, 0, false);
  showGaze();
}

function showProgress(cell, progress, isPicked) {
  cell.style.setProperty("--progress", progress);
  cell.classList.toggle("picked", isPicked);
}

function pick(word, means) {
  const isEcho = lastPick?.word === word && lastPick.means !== means && performance.now() < lastPick.until;
  const isLooking = cells.get(word).style.getPropertyValue("--progress") > 0;
  if (isEcho && means === "click") lastPick.means = means;
  if (isEcho) return;
  lastPick = { word, means, until: isLooking ? Infinity : performance.now() + SAME_PICK_MS };
  if (word === UNDO) picks.pop();
  else picks.push(word);
  byId("picked").textContent = picks.join(" ");
}

// People look where they click. `detail` counts the clicks in a row, and is 0 for a key press, which has no place.
function click(word, { clientX, clientY, detail }) {
  if (isTaken) return sendRegions();
  if (detail > 1) return; // The second click of a double one.
  pick(word, "click");
  // In a window, the page does not know where on the screen it lies.
  if (!detail || !byId("teach").control.checked || !isFullScreen()) return;
  const [x, y] = toUnits(screenBox, clientX / innerWidth, clientY / innerHeight);
  send({ do: "learn", x, y });
}

function showGaze() {
  byId("status").textContent = isTaken ? TAKEN : latest.words(screenBox);
  showDot(byId("gaze"), latest.point(screenBox));
}

function showView(view) {
  if (view.type !== "view") return;
  if (!view.has_board) return say("The board needs a camera or video and a model: edgegaze track SOURCE --model me.gaze --serve");
  screenBox = view.screen;
  byId("teach").hidden = !view.can_learn;
  if (!latest.row) latest.reset(view.is_running);
  send ??= connect("gaze", { onMessage: receive, onOpen: sendRegions });
}

function say(text) {
  latest.reset(false);
  for (const cell of cells.values()) showProgress(cell, 0, false);
  byId("status").textContent = text;
}

function fit() {
  byId("fill").hidden = isFullScreen() || !document.fullscreenEnabled;
  byId("teach").control.disabled = !isFullScreen();
  byId("needs-screen").hidden = isFullScreen();
  if (screenBox && (!isTaken || document.hidden)) sendRegions();
}

if (words.length > MOST_WORDS) {
  say(`The board takes at most ${MOST_WORDS} words, and the link has ${words.length}.`);
} else {
  build();
  fit();
  connect("page", {
    onMessage: showView,
    onClose: () => say("No connection. If edgegaze has printed a new link, open that."),
  });
  addEventListener("resize", fit);
  document.addEventListener("visibilitychange", fit);
  byId("fill").onclick = fillScreen;
  byId("status").onclick = () => isTaken && sendRegions();
}
