// Finding a zone by looking at it. The eyes are busy, so each step is sounded and spoken.
import { byId } from "./common.js";
import { chosenZone, currentDraft, putZone, zoneCalled } from "./draft.js";
import { keep, kept } from "./storage.js";

const TONES = { camera: [880], zone: [660, 660], done: [523, 659, 784], refused: [220, 165] };
const FIRST = "Turn the sound on. Stand where visitors do, a little to one side, and tap the button.";
const OFFLINE = "There is no connection to edgegaze. Try again when it is back.";
let send, audio, name, state, storageKey;

function sound(cue, words) {
  TONES[cue].forEach((frequency, index) => {
    const tone = new OscillatorNode(audio, { frequency });
    tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
    tone.start(audio.currentTime + 0.16 * index);
    tone.stop(audio.currentTime + 0.16 * index + 0.12);
  });
  speak(words);
}

// Only with a voice of the device's own: another would send the words elsewhere.
function speak(words) {
  const voice = window.speechSynthesis?.getVoices().find((each) => each.localService && each.lang.startsWith("en"));
  if (!voice) return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(words), { voice, lang: voice.lang, rate: 1.15 }));
}

function show(panel) {
  for (const id of ["naming", "survey", "tools"]) byId(id).hidden = id !== panel;
  if (panel !== "tools") byId("chosen").hidden = true;
  byId(panel).scrollIntoView({ block: "nearest" });
}

function draw() {
  const { cue, say, places, centre, uncertainty, has_room: hasRoom } = state;
  keep(storageKey, centre ? { name, state, isOnWall: byId("on-wall").checked } : undefined);
  const isLooking = cue === "camera" || cue === "zone";
  Object.assign(byId("say"), { textContent: say.replace("{zone}", () => name), className: `wide ${cue}` });
  const side = (metres, more, less) => `${Math.abs(metres).toFixed(1)} m ${metres < 0 ? less : more}`;
  byId("found").textContent = centre
    ? `${name} is ${side(centre.x, "right of", "left of")} the camera and ${side(centre.y, "above", "below")} it, ` +
      `to within ${uncertainty.toFixed(1)} m, from ${places} places.`
    : "";
  byId("look").textContent = `I am at place ${places + 1}`;
  byId("look").hidden = !hasRoom;
  byId("look").disabled = byId("use").disabled = isLooking;
  byId("use").hidden = !centre;
  byId("use").classList.toggle("main", places >= 3 || !hasRoom);
  byId("look").classList.toggle("main", places < 3);
  byId("survey").scrollIntoView({ block: "nearest" });
}

export function showSurvey(message) {
  if (!state) return;
  state = message;
  draw();
  sound(message.cue, byId("say").textContent);
}

export function loseSurvey() {
  if (!state || state.cue === "ready") return;
  // The looks so far are lost with the connection, but a place that they have given still holds.
  state = state.centre
    ? { ...state, cue: "ready", say: "The survey was interrupted. This is what it had found.", has_room: false }
    : { cue: "ready", say: "The connection was lost. Start again from the first place.", places: 0, has_room: true };
  draw();
}

// Takes up a zone that was found, and not yet used, before the page was loaded.
export function restoreSurvey({ camera }) {
  storageKey = `edgegaze survey ${camera}`;
  const earlier = !state && kept(storageKey);
  if (!earlier) return;
  ({ name, state } = earlier);
  byId("on-wall").checked = earlier.isOnWall;
  loseSurvey();
  draw();
  show("survey");
}

// The answer to a zone's name. It is checked first, so that no survey is made in vain.
export function showName(reply) {
  if (byId("naming").hidden) return;
  byId("name-fault").textContent = reply.error ?? "";
  if (reply.error) return byId("name").focus();
  name = reply.name;
  const say = zoneCalled(name) ? `This will move ${name}. ${FIRST}` : FIRST;
  state = { cue: "ready", say, places: 0, has_room: true };
  draw();
  show("survey");
}

function end() {
  state = undefined;
  keep(storageKey, undefined);
  send({ do: "cancel" });
  show("tools");
}

export function startSurveys(sender) {
  send = sender;
  window.speechSynthesis?.getVoices(); // A browser loads them when it is first asked.
  const ask = (known) => {
    byId("name").value = known;
    byId("name-fault").textContent = "";
    show("naming");
    byId("name").focus();
  };
  byId("add-zone").onclick = () => ask("");
  byId("find-again").onclick = () => ask(chosenZone().name);
  byId("naming").onreset = byId("cancel").onclick = end;
  byId("naming").onsubmit = (event) => {
    event.preventDefault();
    if (send({ do: "name", name: byId("name").value, draft: currentDraft() }) === false) {
      byId("name-fault").textContent = OFFLINE;
    }
  };
  byId("look").onclick = () => {
    // An iPhone in silent mode mutes all but playback.
    if (navigator.audioSession) navigator.audioSession.type = "playback";
    // A phone makes no sound until one has been started by a tap.
    (audio ??= new AudioContext()).resume();
    speak("");
    if (send({ do: "look", on_wall: byId("on-wall").checked, afresh: !state.places }) === false) {
      byId("say").textContent = OFFLINE;
    }
  };
  byId("use").onclick = () => {
    const { centre } = state;
    end();
    putZone(name, centre, byId("on-wall").checked);
  };
}
