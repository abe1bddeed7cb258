// The map from above, north up, around the aircraft.

import { $, recoloured, rimmed, surface } from "./page.js";

const METRES = 46, RING = 10, INK = "#0c1620";
const GROUNDS = [[0, 0, 0, 0], [111, 106, 114, 255], [190, 218, 160, 255], [108, 196, 122, 255]];

export async function decode(chart) {
  chart.image = await recoloured(chart.ground, (level) => GROUNDS[Math.round(level / 85)]);
}

export function draw(chart, trail) {
  const { pen, width, height } = surface($("map"));
  pen.fillStyle = "#e3e8ec";
  pen.fillRect(0, 0, width, height);
  pen.font = "700 13px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.fillStyle = INK;
  if (!chart) return pen.fillText("No map without a ground camera and an autopilot", width / 2, height / 2, width - 20);
  const zoom = Math.min(width, height) / METRES;
  const at = (north, east) => [width / 2 + (east - chart.aircraft[1]) * zoom, height / 2 - 12 - (north - chart.aircraft[0]) * zoom];
  const circle = (place, radius) => {
    pen.beginPath();
    pen.arc(...at(...place), radius, 0, 2 * Math.PI);
  };

  pen.save();
  pen.translate(...at(...chart.corner));
  pen.scale(chart.cell * zoom, -chart.cell * zoom);
  pen.drawImage(chart.image, -0.5, -0.5);
  pen.restore();

  pen.beginPath();
  for (const [north, east, toNorth, toEast] of chart.people) {
    pen.moveTo(...at(north, east));
    pen.lineTo(...at(toNorth + 0.01, toEast));
  }
  pen.strokeStyle = "#f0857de0";
  pen.lineWidth = 2 * chart.keep_out * zoom;
  pen.stroke();

  for (const metres of [RING, 2 * RING]) {
    circle(chart.aircraft, metres * zoom);
    rimmed(pen, "#0c162055", 1, "#0000");
    pen.fillText(`${metres} m`, ...at(chart.aircraft[0] - metres + 0.6, chart.aircraft[1]));
  }
  pen.fillText("N ↑", width - 24, 22);
  pen.beginPath();
  for (const place of trail) pen.lineTo(...at(...place));
  rimmed(pen, "#1249b8", 2, "#fffa");
  pen.fillStyle = "#ffd400";
  for (const [north, east] of chart.people) {
    circle([north, east], 4);
    rimmed(pen, INK, 2, "#0000");
    pen.fill();
  }
  if (chart.site) {
    circle(chart.site, Math.max(chart.clearance * zoom, 17));
    rimmed(pen, chart.site_problem ? "#c01208" : "#0b6e36", 4, "#fff");
  }

  pen.translate(...at(...chart.aircraft));
  pen.rotate((chart.heading * Math.PI) / 180);
  pen.beginPath();
  for (const corner of [[0, -13], [9, 10], [0, 5], [-9, 10]]) pen.lineTo(...corner);
  pen.closePath();
  rimmed(pen, "#fff", 2, "#fff");
  pen.fillStyle = "#1249b8";
  pen.fill();
}
