// The server decides what is on show. This draws it, and sends back what the person chooses.
import { byId, connect, fillScreen, isFullScreen, place } from "./common.js";
import { showLive } from "./live.js";
import { showResult } from "./result.js";

const PARTS = {
  still: ["Look at each dot", "Sit comfortably still, and look at the centre of each dot until it moves."],
  head: [
    "Now move your head",
    "Keep your eyes on each of 9 dots for four seconds. At every dot, draw a full circle with your nose, " +
      "and lean as far left, right, forward and back as you will in use.",
  ],
  turn: [
    "Now move your head",
    "Keep your eyes on one dot for five seconds. Meanwhile turn your head well to the left and to the right, " +
      "and then nod up and down. Skip this if you cannot move your head.",
  ],
  top_up: ["A quick top-up", "Sit as you will sit now, and look at the centre of each dot until it moves."],
  repeat: ["Once more", "You blinked or glanced away at some dots. Keep your head still, and look at them again."],
  check: ["Now a check", "Look at a few new dots, to measure the error."],
};
const SPOILT_PASS = "Your eyes went with your head, or the camera lost your face. Only the head should move.";
const RUNS = ["calibrate", "top_up", "check"];

const page = String(Math.random()); // How this tab knows that a calibration is its own.
const form = byId("choices");
let current = {}, dotsSize = null, hasDefaults = false;

const every = (selector, root = document) => [...root.querySelectorAll(selector)];
const isMine = () => current.owner === page;
const reply = (answer, step = current.step) => send({ do: answer, step });
const stop = (why = "") => isMine() && send({ do: "cancel", why });

const VIEWS = {
  start({ message, needs_head_pass }) {
    if (!hasDefaults) {
      form.elements.targets.value = needs_head_pass ? "20" : "9";
      byId("head-time").textContent = needs_head_pass ? "35 s more" : "6 s more";
    }
    hasDefaults = true;
    byId("message").textContent = message ?? "";
    byId("message").hidden = !message;
    dotsSize = null;
  },
  ready({ part, dots, is_check, is_repeat }) {
    Object.assign(byId("progress"), { max: dots, value: 0 });
    const [title, text] = PARTS[part];
    byId("ready-title").textContent = is_repeat ? "Once more" : is_check ? "A check with the head moving" : title;
    byId("ready-text").textContent = is_repeat ? `${SPOILT_PASS} ${text}` : text;
    byId("ready").querySelector("[data-reply=skip]").hidden = !["head", "turn"].includes(part);
    byId("windowed").hidden = isFullScreen();
  },
  target({ part, x, y, step }) {
    const dot = byId("dot");
    dotsSize ??= [innerWidth, innerHeight];
    dot.className = part;
    place(dot, x, y);
    byId("progress").value += 1;
    // A ring that closes in draws the eyes to the centre.
    dot.animate({ boxShadow: ["0 0 0 26px #ffffff70", "0 0 0 0 #ffffff70"] }, 500);
    // The second callback comes after the dot has been painted.
    requestAnimationFrame(() => requestAnimationFrame(() => reply("shown", step)));
  },
  wait: ({ text }) => (byId("wait-text").textContent = text),
  result(message) {
    dotsSize = null;
    showResult(message);
  },
  live: showLive,
};

const HANDLERS = {
  view(message) {
    current = message;
    if (message.view === "finished") {
      if (document.fullscreenElement) document.exitFullscreen();
      const next = `The camera is free. Next: edgegaze track SOURCE --model ${message.model}`;
      const outcome = message.model ? next : "Nothing was saved.";
      return message.why ? say("edgegaze has stopped", `${message.why}. ${outcome}`) : say("Finished", outcome);
    }
    if (message.owner && !isMine()) return say("Busy", "A calibration is under way in another window.");
    const section = reveal(message.view);
    if (message.actions) offer(section, message);
    VIEWS[message.view](message);
    section.querySelector("button.main:not([hidden])")?.focus({ preventScroll: true });
  },
  preview({ picture, advice, good }) {
    if (picture) byId("preview").src = picture;
    byId("preview").style.opacity = picture ? 1 : 0.2;
    if (byId("advice").textContent !== advice) byId("advice").textContent = advice;
    byId("advice").classList.toggle("good", good);
  },
  notice: ({ text }) => Object.assign(byId("notice"), { textContent: text, hidden: !text }),
  warming: ({ active }) => every(".warming").forEach((note) => (note.hidden = !active)),
};

function reveal(id) {
  for (const section of every("section")) section.hidden = section.id !== id;
  return byId(id);
}

function say(title, text) {
  reveal("plain");
  byId("plain-title").textContent = title;
  byId("plain-text").textContent = text;
}

function offer(section, { view, verdict, actions, model, samples, prefers_top_up }) {
  const preferred = ["check", verdict ? "live" : prefers_top_up && "top_up", "calibrate"];
  const main = view === "live" ? "top_up" : preferred.find((action) => actions.includes(action));
  for (const button of every("[data-action]", section)) {
    button.hidden = !actions.includes(button.dataset.action);
    button.classList.toggle("main", button.dataset.action === main);
  }
  for (const name of every(".model", section)) name.textContent = model;
  for (const name of every(".samples", section)) name.textContent = samples;
}

async function act(action) {
  if (RUNS.includes(action) || action === "live") await fillScreen();
  const { targets, head, diagonal, distance } = form.elements;
  const isWhole = isFullScreen() && screen.width > screen.height === innerWidth > innerHeight;
  send({
    do: action,
    page,
    targets: Number(targets.value),
    head: head.checked,
    diagonal: diagonal.value,
    distance: distance.value,
    aspect: isWhole ? screen.width / screen.height : innerWidth / innerHeight,
  });
}

function onClose() {
  HANDLERS.notice({ text: "" });
  if (current.view === "finished") return;
  current = {};
  say("No connection", "edgegaze has stopped, or cannot be reached. If it has printed a new link, open that.");
}

const send = connect("page", { onMessage: (message) => HANDLERS[message.type](message), onClose });

for (const button of every("[data-action]")) {
  button.type = "button";
  button.onclick = () => act(button.dataset.action);
}
for (const button of every("[data-reply]")) button.onclick = () => reply(button.dataset.reply);
form.onkeydown = (event) => {
  if (event.key === "Enter" && event.target.matches("input")) form.querySelector(".main").click();
};
// The second tap of a double tap on Go lands on the first dot.
byId("target").onclick = () => byId("progress").value > 1 && stop("tap");
addEventListener("keydown", (event) => event.key === "Escape" && stop());

// Dots that are hidden, or drawn in a window of another size, would give wrong labels.
document.addEventListener("visibilitychange", () => document.hidden && current.view === "target" && stop("hidden"));
addEventListener("resize", () => {
  byId("windowed").hidden = isFullScreen();
  if (dotsSize && Math.abs(innerWidth / dotsSize[0] - 1) + Math.abs(innerHeight / dotsSize[1] - 1) > 0.01) stop("resized");
});
