// The page of `watch --serve`: the picture, the advice and the counts.
import { make, position } from "./boxes.js";
import { byId, connect } from "./common.js";
import { loseConnection, showReply, showSite, startDraft } from "./draft.js";
import { loseSurvey, showSurvey, startSurveys } from "./survey.js";
import { drawLooks } from "./wall.js";

const LOST = "No connection to edgegaze. If it was started again, open the new link that it printed.";
const SILENT_MILLISECONDS = 8000;
let silence;

const duration = (seconds) =>
  seconds < 100 ? `${seconds.toFixed(0)} s` : seconds < 6000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;

function showScene({ picture, faces, advice }) {
  if (picture) byId("picture").src = picture;
  else byId("picture").removeAttribute("src");
  byId("faces").replaceChildren(...faces.map(faceBox));
  // Left alone while it stays the same, so that a screen reader does not repeat it.
  if (byId("tips").textContent !== advice.map(([, text]) => text).join("")) {
    byId("tips").replaceChildren(...advice.map(([kind, text]) => make("p", kind, text)));
  }
  drawLooks(faces);
}

function faceBox({ title, box: [left, top, width, height], eye_spacing: spacing, distance, zone, decided_by: by }) {
  const verdict = title === "poster" ? "poster" : by === "none" ? "too small" : `${by}: ${zone ?? "no zone"}`;
  const element = make("div", "face");
  element.classList.toggle("on", Boolean(zone) && title !== "poster");
  element.classList.toggle("right", left > 0.55);
  element.classList.toggle("low", top + height > 0.8);
  element.append(make("span", "", `${verdict}\n${spacing} px, ${distance.toFixed(1)} m`));
  position(element, { left, top, right: left + width, bottom: top + height });
  return element;
}

function showCounts({ is_today: isToday, overall, zones, footfall }) {
  byId("period").textContent = isToday ? "Today" : "Since watch started";
  const totals = [
    ["faces seen", overall.faces],
    ["watchers", overall.watchers],
    ["attention", duration(overall.attention_seconds)],
  ];
  if (footfall) totals.unshift(["passers-by", footfall.passers_by || (footfall.problem ? "?" : 0)]);
  byId("totals").replaceChildren(
    ...totals.map(([meaning, value]) => {
      const tile = make("div", "", meaning);
      tile.prepend(make("b", "", value));
      return tile;
    }),
  );
  const rows = zones.map(([name, figures]) => {
    const row = make("tr");
    const cells = [name, figures?.watchers ?? 0, duration(figures?.attention_seconds ?? 0)];
    row.append(...cells.map((text) => make("td", "", text)));
    return row;
  });
  byId("zone-counts").tBodies[0].replaceChildren(...rows);
  byId("note").textContent = [
    footfall?.problem && `Footfall is unknown at the moment: ${footfall.problem}.`,
    !footfall && "Someone who never shows the camera a face is not counted.",
    overall.too_small && `Faces that were too small to judge: ${overall.too_small}.`,
    !isToday && "A face counts when it leaves. Nothing is stored without --db.",
  ].filter(Boolean).join(" ");
}

function showLoss() {
  document.body.classList.add("stale");
  showScene({ faces: [], advice: [["fault", LOST]] });
}

const handlers = { scene: showScene, counts: showCounts, survey: showSurvey, site: showSite };
const send = connect("page", {
  onMessage(message) {
    // A phone that leaves the network's reach is not told so.
    clearTimeout(silence);
    silence = setTimeout(showLoss, SILENT_MILLISECONDS);
    document.body.classList.remove("stale");
    if (message.camera) byId("camera").textContent = message.camera;
    (handlers[message.type] ?? showReply)(message);
  },
  onClose() {
    showLoss();
    loseSurvey();
    loseConnection();
  },
});
startDraft(send);
startSurveys(send);
