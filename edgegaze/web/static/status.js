// The tracker's state in words, for the live view and the board.
const STATUSES = {
  ok: "Tracking.",
  no_face: "No face in view.",
  eyes_closed: "The eyes are closed or hidden.",
  stale: "The calibration no longer fits: other light, another seat or another person.",
  mirrored: "The picture is a mirror image of the calibration's. Change --hflip, or calibrate again.",
};
const STARTING = "Waiting for the tracker.";
const STOPPED = "The camera has stopped. Check its cable or connection.";
const UNSURE = "Too uncertain to pick or click: other light, another seat or another person.";
export const LEAST_CONFIDENCE = 1 / 3; // As in personal/events/certainty.py.
const SILENCE_MS = 1500;
const BEYOND_THE_EDGE = 0.05; // Screen fractions. A point this near may be a look at the edge itself.

// Holds the newest row, and drops it when no other follows: an old point is never left standing.
export class Latest {
  row = null;
  #isSilent = false;
  #timer;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  // `isRunning` says that frames have come before, so that silence means a stopped camera.
  reset(isRunning) {
    this.take(null);
    if (!isRunning) clearTimeout(this.#timer);
  }

  take(row) {
    [this.row, this.#isSilent] = [row, false];
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      [this.row, this.#isSilent] = [null, true];
      this.#onChange();
    }, SILENCE_MS);
    this.#onChange();
  }

  // The smoothed point in screen fractions, or null.
  point(screen) {
    return screen && this.row?.status === "ok" ? toFractions(screen, this.row.smooth_x, this.row.smooth_y) : null;
  }

  words(screen) {
    if (!this.row) return this.#isSilent ? STOPPED : STARTING;
    const side = sideBeyond(this.point(screen));
    if (this.row.status === "ok" && screen && this.row.confidence < LEAST_CONFIDENCE) return UNSURE;
    return side ? `The gaze is off the screen, ${side}.` : STATUSES[this.row.status];
  }
}

export const toFractions = ([left, top, right, bottom], x, y) => [(x - left) / (right - left), (y - top) / (bottom - top)];
export const toUnits = ([left, top, right, bottom], x, y) => [left + x * (right - left), top + y * (bottom - top)];

export function sideBeyond(point) {
  if (!point) return null;
  const [x, y] = point;
  const sides = [[-x, "to the left"], [x - 1, "to the right"], [-y, "above it"], [y - 1, "below it"]];
  const [distance, side] = sides.sort((one, other) => other[0] - one[0])[0];
  return distance > BEYOND_THE_EDGE ? side : null;
}

// A point beyond the screen waits at its edge, hollow.
export function showDot(dot, point) {
  dot.hidden = !point;
  if (!point) return;
  dot.classList.toggle("beyond", Boolean(sideBeyond(point)));
  [dot.style.left, dot.style.top] = point.map((share) => `clamp(16px, ${100 * share}%, 100% - 16px)`);
}
