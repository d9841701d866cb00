// Rectangles that are dragged and sized within a frame, in fractions of it.

export function position(element, { left, top, right, bottom }) {
  const percentages = [left, top, right - left, bottom - top].map((value) => `${100 * value}%`);
  [element.style.left, element.style.top, element.style.width, element.style.height] = percentages;
}

export function pointerIn(frame, event) {
  const { x, y, width, height } = frame.getBoundingClientRect();
  const inside = (value) => Math.min(1, Math.max(0, value));
  return [inside((event.clientX - x) / width), inside((event.clientY - y) / height)];
}

// Follows the pointer that `event` has put down, until it is lifted.
export function follow(frame, event, onMove, onEnd) {
  const [fromX, fromY] = pointerIn(frame, event);
  frame.setPointerCapture(event.pointerId);
  frame.onpointermove = (moved) => {
    const [x, y] = pointerIn(frame, moved);
    onMove(x - fromX, y - fromY);
  };
  frame.onpointerup = frame.onpointercancel = () => {
    frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
    onEnd();
  };
}

// `onDrop` is given the new edges, or nothing after a mere tap.
export function box(frame, label, edges, { isChosen, keepsCentre }, onDrop) {
  const element = make("div", `box${isChosen ? " chosen" : ""}`, label);
  const corner = element.appendChild(make("div", "corner"));
  position(element, edges);
  element.onpointerdown = (event) => {
    const { left, top, right, bottom } = edges;
    let moved;
    event.stopPropagation();
    const move = (across, down) => {
      if (!moved && Math.hypot(across, down) < 0.01) return;
      if (event.target === corner) {
        const sides = keepsCentre ? 2 : 1;
        across = clamp(across, (left - right + 0.02) / sides, 1 - right);
        down = clamp(down, (top - bottom + 0.02) / sides, 1 - bottom);
        moved = { left, top, right: right + across, bottom: bottom + down };
        if (keepsCentre) Object.assign(moved, { left: left - across, top: top - down });
      } else {
        [across, down] = [clamp(across, -left, 1 - right), clamp(down, -top, 1 - bottom)];
        moved = { left: left + across, top: top + down, right: right + across, bottom: bottom + down };
      }
      position(element, moved);
    };
    follow(frame, event, move, () => onDrop(moved));
  };
  return element;
}

export const make = (tag, className = "", textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
