// The zones and masks as they stand on this page, until they are saved.
import { box, follow, make, pointerIn, position } from "./boxes.js";
import { byId } from "./common.js";
import { drawZones } from "./wall.js";

const NEW_SIZE = 0.6;
const form = byId("chosen");
let send, site, base, draft, chosen;
let isSaving = false;

const isChanged = () => JSON.stringify(draft) !== JSON.stringify(base);
export const chosenZone = () => (draft.zone.includes(chosen) ? chosen : undefined);
export const zoneCalled = (name) => draft.zone.find((zone) => zone.name.toLowerCase() === name.toLowerCase());

export function showSite(message) {
  site = message;
  if (!draft || isSaving || !isChanged()) discard();
}

export function putZone(name, centre, isOnWall) {
  const zone = zoneCalled(name) ?? { name, width: NEW_SIZE, height: NEW_SIZE, depth: isOnWall ? 0 : NEW_SIZE };
  if (!draft.zone.includes(zone)) draft.zone.push(zone);
  change(zone, centre);
}

export function showReply({ to, error, warnings, told }) {
  if (to === "check") warn(error ? [error] : warnings, error ? "fault" : "caution");
  if (to !== "save") return;
  isSaving = byId("save").disabled = false;
  tell(error ?? told, error ? "warning" : "");
}

function discard() {
  [base, draft, chosen] = [site.tables, structuredClone(site.tables), undefined];
  warn(site.warnings, "caution");
  draw();
}

function change(table, values) {
  chosen = table;
  if (table) Object.assign(table, values);
  send({ do: "check", draft });
  draw();
}

function draw() {
  drawZones(draft.zone, chosen, change);
  const masks = draft.mask.map((mask) =>
    box(byId("view"), "Mask", mask, { isChosen: mask === chosen }, (moved) => change(mask, moved && rounded(moved))),
  );
  byId("masks").replaceChildren(...masks);
  form.hidden = !chosenZone();
  for (const input of form.querySelectorAll("input")) input.value = chosenZone()?.[input.name] ?? "";
  byId("remove-mask").hidden = !draft.mask.includes(chosen);
  tell(isChanged() ? "Not saved yet." : "");
}

function tell(text, className = "") {
  Object.assign(byId("saved"), { textContent: text, className });
  byId("saving").hidden = !text;
  byId("saving").querySelector(".buttons").hidden = !isChanged();
}

const warn = (lines, kind) => byId("warnings").replaceChildren(...lines.map((line) => make("p", kind, line)));
const rounded = (edges) => Object.fromEntries(Object.entries(edges).map(([key, at]) => [key, Math.round(1000 * at) / 1000]));

function drawMask(event) {
  const view = byId("view");
  if (!view.classList.contains("drawing")) return;
  const [x, y] = pointerIn(view, event);
  const outline = byId("masks").appendChild(make("div", "box"));
  let edges = { left: x, top: y, right: x, bottom: y };
  position(outline, edges);
  const move = (across, down) => {
    const [left, right] = [x, x + across].sort((a, b) => a - b);
    const [top, bottom] = [y, y + down].sort((a, b) => a - b);
    position(outline, (edges = { left, top, right, bottom }));
  };
  follow(view, event, move, () => {
    if (Math.min(edges.right - edges.left, edges.bottom - edges.top) < 0.01) return outline.remove();
    view.classList.remove("drawing");
    draft.mask.push(rounded(edges));
    change(draft.mask.at(-1));
  });
}

export function startDraft(sender) {
  send = sender;
  form.onsubmit = (event) => event.preventDefault();
  form.onchange = ({ target }) => {
    const value = target.type === "number" ? target.valueAsNumber : target.value.trim();
    if (target.reportValidity()) change(chosen, { [target.name]: value });
  };
  byId("remove-zone").onclick = byId("remove-mask").onclick = () => {
    for (const key of ["zone", "mask"]) draft[key] = draft[key].filter((table) => table !== chosen);
    change();
  };
  byId("add-mask").onclick = () => {
    const isDrawing = byId("view").classList.toggle("drawing");
    draw();
    if (isDrawing) tell("Drag across the part of the picture where faces should be ignored.");
    byId("view").scrollIntoView({ block: "nearest" });
  };
  byId("view").onpointerdown = drawMask;
  byId("wall").onpointerdown = () => chosen && change();
  byId("discard").onclick = discard;
  byId("save").onclick = () => {
    isSaving = byId("save").disabled = send({ do: "save", draft, base }) !== false;
  };
  addEventListener("beforeunload", (event) => draft && isChanged() && event.preventDefault());
}

export function loseConnection() {
  isSaving = byId("save").disabled = false;
}
