// The page of `bench --flash`. The server chooses each moment, so that one clock times the whole way.
import { byId, connect, fillScreen } from "./common.js";

let hasFinished = false;

function paint(colour) {
  document.documentElement.style.background = document.body.style.background = colour;
  byId("words").hidden = Boolean(colour);
}

function say(title, text) {
  paint("");
  [byId("title").textContent, byId("text").textContent, byId("start").hidden] = [title, text, true];
  if (document.fullscreenElement) document.exitFullscreen();
}

function receive({ type, is_bright }) {
  if (type === "flash") return paint(is_bright ? "white" : "black");
  hasFinished = true;
  say("Finished", "The result is in the terminal.");
}

const send = connect("page", {
  onMessage: receive,
  onOpen: () => (byId("start").disabled = false),
  onClose: () => hasFinished || say("No connection", "edgegaze has stopped. If it has printed a new link, open that."),
});

byId("start").onclick = async () => {
  await fillScreen();
  paint("black");
  send({ do: "start" });
};
