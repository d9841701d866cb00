// The check's error, in words and as a map of the screen.
import { byId } from "./common.js";

export function showResult({ error, counts, fault, answers, head_moved, dropped }) {
  byId("error").textContent = error;
  byId("details").textContent = [
    `The model ${counts}.`,
    dropped ? `Calibration targets left out as blinks or glances: ${dropped}.` : "",
    head_moved ? "It has learnt head movement." : "It saw no head movement, so keep your head still.",
  ].join(" ");
  byId("fault").textContent = `Nothing was saved: ${fault}.`;
  byId("fault").hidden = !fault;
  byId("saved").hidden = Boolean(fault);
  plot(answers);
}

function plot(answers) {
  const width = 960, height = Math.round((width * innerHeight) / innerWidth);
  const pen = Object.assign(byId("plot"), { width, height }).getContext("2d");
  const circle = ([x, y], radius) => {
    pen.beginPath();
    pen.arc(x * width, y * height, radius, 0, 2 * Math.PI);
  };
  for (const [target, point] of answers) {
    Object.assign(pen, { strokeStyle: "#b9c0ca", fillStyle: "#0b6e6e", lineWidth: 2 });
    pen.beginPath();
    for (const [x, y] of [target, point]) pen.lineTo(x * width, y * height);
    pen.stroke();
    pen.strokeStyle = "#1c2430";
    circle(target, 16);
    pen.stroke();
    circle(point, 5);
    pen.fill();
  }
}
