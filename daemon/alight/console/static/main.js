// Holds the newest of each message, and shows it for as long as it is fresh.

import * as alerts from "./alerts.js";
import { Editor } from "./editor.js";
import { onHold } from "./hold.js";
import { connect, send } from "./link.js";
import * as map from "./map.js";
import { $, capital, element, now } from "./page.js";
import * as video from "./video.js";

const STALE_PICTURE = 1.5, STALE_STATUS = 3, STALE_STREAM = 0.7, TRAIL = 600; // seconds, and the last in points
const STATES = {
  idle: "Not landing", search: "Searching", approach: "Approaching", confirm: "Checking", descend: "Descending",
  abort: "Aborting", wait: "Waiting", steer: "Steering", commit: "Touching down",
};
let latest = {}, previews = {}, trail = [], camera, editor;

const age = (message) => !message ? Infinity : latest.replay ? latest.replay.start + latest.replay.at - message.time : now() - message.born;
const fresh = (topic, seconds) => (age(latest[topic]) < seconds ? latest[topic] : null);
const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function show(id, text, className) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text && id !== "reason";
  if (className !== undefined) $(id).className = className;
}

function showStatus() {
  const status = fresh("status", STALE_STATUS), chart = age(previews.ground) < STALE_PICTURE && previews.ground.chart;
  const figure = (value, digits, unit = "") => (value == null ? "–" : value.toFixed(digits) + unit);
  const rate = status?.cameras[camera] ?? status;
  show("health", status ? (status.health === "ok" ? "Healthy" : capital(status.health)) : "No link to the aircraft", `pill ${status?.health ?? "lost"}`);
  show("control", latest.replay ? "Replay" : status ? (status.control ? "In control when triggered" : "Watching only") : "");
  show("problems", status?.problems.map(capital).join(" · ") ?? "");
  show("height", figure(chart ? chart.height : null, 1, " m"));
  show("fps", figure(rate?.fps, 0));
  show("latency", figure(rate?.latency && rate.latency * 1000, 0, " ms"));
  show("temperature", figure(status?.temperature, 0, " °C"));
  const { state, reason } = !status ? {} : latest.landing?.born > status.born ? latest.landing : { state: status.landing, reason: status.reason };
  show("state", state ? (STATES[state] ?? capital(state)) : "Unknown", state ?? "");
  show("reason", capital(reason ?? ""));
  $("land").disabled = !status || !["idle", "landed", "cancelled"].includes(state);
  $("commands").hidden = Boolean(latest.replay);
  document.body.classList.toggle("uncharted", !chart && Boolean(previews.ground?.chart));
}

function showPicture() {
  const preview = previews[camera], old = age(preview), followed = fresh("gimbal", STALE_STREAM);
  const stale = !editor && old > STALE_PICTURE, blind = !editor && preview?.found.blind;
  const missing = latest.replay ? "The log has no picture here" : preview ? `Picture is ${old.toFixed(0)} s old` : "Waiting for a picture";
  show("stale", stale ? missing : blind ? `Blind: ${blind}` : "");
  show("unfollow", followed?.track && !latest.replay ? `Stop following ${followed.track}` : "");
  show("caption", preview ? `${preview.found.source}, frame ${preview.found.frame}` : " ");
  document.body.classList.toggle("stale", stale);
  $("correct").disabled = !preview;
  for (const button of $("cameras").children) button.ariaPressed = button.value === camera;
  $("cameras").hidden = $("cameras").children.length < 2;
}

function showTimeline({ at, length, paused, name }) {
  $("timeline").hidden = false;
  if (!$("seek").matches(":active")) Object.assign($("seek"), { max: length, value: at });
  show("pause", paused ? "Play" : "Pause");
  show("clock", `${minutes(at)} / ${minutes(length)}`);
  document.title = name;
}

function draw() {
  const preview = previews[camera], followed = fresh("gimbal", STALE_STREAM);
  const picked = followed?.camera === camera && preview?.found.objects.find((each) => each.track === followed.track);
  if (editor) editor.draw();
  else video.draw(preview, { risk: $("risk").ariaPressed === "true", picked, advice: fresh("advice", STALE_STREAM) });
  map.draw(previews.ground?.chart, trail);
  showStatus();
  showPicture();
}

async function takePreview(preview) {
  await Promise.all([video.decode(preview), preview.chart && map.decode(preview.chart)]);
  const role = preview.found.camera;
  if (![...$("cameras").children].some((button) => button.value === role)) {
    const choose = () => ((camera = role), draw());
    $("cameras")[role === "ground" ? "prepend" : "append"](Object.assign(element("button", "", capital(role)), { value: role, onclick: choose }));
    camera = role === "ground" ? role : (camera ?? role);
  }
  previews[role] = preview;
  if (preview.chart) trail = [...trail.slice(-TRAIL), preview.chart.aircraft];
}

function take(message) {
  message.born = now() - (message.age ?? 0);
  const old = message.past || (latest.replay && age(message) > 2);
  if (message.topic === "preview") return takePreview(message);
  latest[message.topic] = message;
  if (message.topic === "status") alerts.standing(message.alerts, old || age(message) > STALE_STATUS);
  if (message.topic === "alert" && message.state === "raised") alerts.raised(message, old);
  if (message.topic === "replay") showTimeline(message);
  if (message.topic === "answer" && message.reason) alerts.toast(capital(message.reason), "", message.result === "refused");
  if (message.topic === "answer" && message.to === "correct" && message.result === "done") edit(null);
  if (message.topic === "reset") {
    [latest, previews, trail] = [{ hello: latest.hello, replay: latest.replay }, {}, []];
    alerts.clear();
  }
}

function ask(request) {
  if (!send(request)) alerts.toast("Not sent: no link", "", true);
}

function edit(next) {
  editor = next;
  $("edit-tools").hidden = !next;
  $("watch-tools").hidden = Boolean(next);
  document.body.classList.toggle("editing", Boolean(next));
  draw();
}

function follow(event) {
  const tracked = age(previews[camera]) < STALE_PICTURE ? previews[camera].found.objects.filter((each) => each.track) : [];
  const wanted = video.nearest(tracked, video.pointed(event));
  if (wanted && !latest.replay) ask({ request: "follow", camera, track: wanted.track });
}

onHold($("land"), () => ask({ request: "land", clock: latest.status.clock }));
onHold($("cancel"), () => ask({ request: "cancel" }));
$("video").onclick = (event) => void (editor || follow(event));
$("video").onpointerdown = (event) => editor?.press(event);
$("video").onpointermove = (event) => editor?.move(event);
$("video").onpointerup = $("video").onpointercancel = () => editor?.release();
$("risk").onclick = () => (($("risk").ariaPressed = $("risk").ariaPressed !== "true"), draw());
$("unfollow").onclick = () => ask({ request: "follow", stop: true });
$("correct").onclick = () => edit(new Editor(previews[camera], [...latest.hello.labels[camera], ...(camera === "ground" ? latest.hello.site_labels : [])]));
$("label").onchange = () => editor.relabel();
$("remove").onclick = () => editor.remove();
$("discard").onclick = () => edit(null);
$("save").onclick = () => ask(editor.request());
$("pause").onclick = () => ask({ request: "play", paused: !latest.replay.paused });
$("seek").onchange = () => ask({ request: "play", seek: Number($("seek").value), paused: latest.replay.paused });
new ResizeObserver(draw).observe($("screen"));
setInterval(() => (showStatus(), showPicture()), 200);

connect(async (batch) => {
  await Promise.allSettled(batch.map(take));
  if (!batch.some(({ topic }) => topic === "preview")) return;
  // A hidden page draws nothing, and so asks for nothing more.
  requestAnimationFrame(() => (draw(), send({ watching: "drawn" })));
});
