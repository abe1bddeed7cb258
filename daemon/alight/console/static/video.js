// The camera's picture, and what is drawn on it.

import { $, bitmap, recoloured, rimmed, surface } from "./page.js";

const COLOURS = { person: "#ffd400", drone: "#ff453a" }, OTHER = "#4fc3ff", PICKED = "#fff", RED = "#ff453a";
const REACH = 22; // pixels by which a finger may miss
let fit = { left: 0, top: 0, zoom: 1 };

export async function decode(preview) {
  preview.image = await bitmap(preview.data);
  preview.overlay = preview.risk && (await recoloured(preview.risk, (level) => [255, 0, 90, level < 128 ? 0 : level * 0.4]));
}

/** A pointer's place in the frame's pixels, and how many of those a finger may miss by. */
export function pointed(event) {
  const { left, top } = $("video").getBoundingClientRect();
  return { x: (event.clientX - left - fit.left) / fit.zoom, y: (event.clientY - top - fit.top) / fit.zoom, reach: REACH / fit.zoom };
}

/** The nearest thing within reach; of several under the pointer, the smallest. */
export function nearest(things, { x, y, reach }) {
  const away = ({ box: [x0, y0, x1, y1] }) => Math.hypot(Math.max(x0 - x, 0, x - x1), Math.max(y0 - y, 0, y - y1));
  const area = ({ box: [x0, y0, x1, y1] }) => (x1 - x0) * (y1 - y0);
  return things.filter((each) => away(each) <= reach).sort((a, b) => away(a) - away(b) || area(a) - area(b))[0];
}

function tag(pen, text, x, y, colour) {
  pen.font = "700 14px system-ui, sans-serif";
  pen.fillStyle = colour;
  y = Math.max(y, 20);
  pen.fillRect(x - 2, y - 20, pen.measureText(text).width + 10, 19);
  pen.fillStyle = "#000";
  pen.fillText(text, x + 3, y - 6);
}

function box(pen, corners, colour, width, margin) {
  const [x0, y0, x1, y1] = corners.map((value) => value * fit.zoom);
  pen.beginPath();
  pen.roundRect(x0 - margin, y0 - margin, x1 - x0 + 2 * margin, y1 - y0 + 2 * margin, margin);
  rimmed(pen, colour, width);
  return [x0 - margin, y0 - margin, y1 - y0];
}

function drawAdvice(pen, { sectors }, width, height) {
  const step = width / sectors.length;
  sectors.forEach(({ free }, index) => {
    pen.fillStyle = free ? "#30e070" : RED;
    pen.fillRect(index * step + 1, height - 16, step - 2, 14);
  });
}

export function draw(preview, { risk, things, picked, advice } = {}) {
  const { pen, width, height } = surface($("video"));
  if (!preview) return;
  const { found, chart } = preview, zoom = Math.min(width / found.size[0], height / found.size[1]);
  const [across, down] = found.size.map((side) => side * zoom);
  fit = { left: (width - across) / 2, top: (height - down) / 2, zoom };
  pen.translate(fit.left, fit.top);
  pen.drawImage(preview.image, 0, 0, across, down);
  if (!things) {
    if (risk && preview.overlay) pen.drawImage(preview.overlay, 0, 0, across, down);
    for (const group of found.crowd.present ? found.crowd.groups : []) {
      const [x, y] = box(pen, group.box, RED, 3, 10);
      tag(pen, `Group of ${group.count}`, x, y, RED);
    }
    if (chart?.site_outline.length) {
      pen.beginPath();
      for (const [x, y] of chart.site_outline) pen.lineTo(x * zoom, y * zoom);
      pen.closePath();
      rimmed(pen, chart.site_problem ? RED : "#30e070", 4);
    }
    if (advice && found.camera === "ahead") drawAdvice(pen, advice, across, down);
  }
  const shown = things ?? found.objects;
  for (const each of shown) {
    const chosen = each === picked, colour = chosen ? PICKED : Object.hasOwn(COLOURS, each.label) ? COLOURS[each.label] : OTHER;
    const [x, y, tall] = box(pen, each.box, colour, chosen ? 4 : 2, things ? 0 : 3);
    if (chosen || shown.length < 9 || tall > 70) tag(pen, `${each.label} ${things ? "" : (each.track ?? "")}`.trim(), x, y, colour);
  }
}
