// The list of alerts, and what pops up over the picture.

import { $, capital, element } from "./page.js";

const NAMES = { crowd: "Crowd in view", crowd_below: "Crowd below or ahead", obstacle: "Obstacle ahead" };
const TOAST_MS = 6000, MOST_TOASTS = 3, MOST_ROWS = 100;
const rows = new Map();

export function toast(text, detail = "", urgent = false) {
  const made = element("p", urgent ? "urgent" : "", text, element("small", "", detail));
  $("toasts").prepend(made);
  $("toasts").children[MOST_TOASTS]?.remove();
  setTimeout(() => made.remove(), TOAST_MS);
}

export function clear() {
  rows.clear();
  $("alerts").replaceChildren();
}

/** Ids start again when the daemon does, so an alert is known by its time too. */
export function raised(alert, quietly) {
  const key = `${alert.id} ${alert.kind}`, known = rows.get(key);
  if (known && (known.className === "raised" || known.time === alert.time)) return;
  const camera = alert.kind === "camera_lost" ? `${alert.camera}_` : "";
  const name = (NAMES[alert.kind] ?? capital(camera + alert.kind)) + (alert.bearing == null ? "" : ` at ${alert.bearing.toFixed(0)}°`);
  const time = new Date(alert.time * 1000).toLocaleTimeString([], { hour12: false });
  const place = alert.position ? `${alert.position.lat.toFixed(5)}, ${alert.position.lon.toFixed(5)}` : "no position";
  const row = element("li", "raised", element("time", "", time), element("b", "", name), element("span", "", place));
  rows.set(key, Object.assign(row, { time: alert.time }));
  $("alerts").prepend(row);
  $("alerts").children[MOST_ROWS]?.remove();
  if (!quietly) toast(name, `${time} · ${place}`, true);
}

/** Status lists all that stand, so a missed message is made good within a second. */
export function standing(alerts, quietly) {
  for (const alert of alerts) raised(alert, quietly);
  const keys = new Set(alerts.map((alert) => `${alert.id} ${alert.kind}`));
  for (const [key, row] of rows) {
    if (!keys.has(key) && row.className) {
      row.className = "";
      row.children[1].append(", cleared");
    }
    if (!row.isConnected) rows.delete(key);
  }
}
