// The WebSocket to the console's server. It reconnects by itself.

import { $, now } from "./page.js";

const WRONG_KEY = 4001, RETRY_MS = 1000, SILENT_SECONDS = 8;
let socket, heard;

export function send(message) {
  if (socket?.readyState !== WebSocket.OPEN) return false;
  socket.send(JSON.stringify(message));
  return true;
}

export function connect(receive) {
  const own = (socket = new WebSocket(new URL("link", location.href).href.replace(/^http/, "ws")));
  heard = now();
  own.onopen = () => own.send(sessionStorage.getItem("key") ?? "");
  own.onmessage = (event) => {
    heard = now();
    receive(JSON.parse(event.data));
  };
  // A Wi-Fi link that vanishes closes nothing.
  const watch = setInterval(() => now() - heard > SILENT_SECONDS && own.onclose({}), 1000);
  own.onclose = ({ code }) => {
    clearInterval(watch);
    own.onclose = own.onmessage = null;
    own.close();
    if (code !== WRONG_KEY) return setTimeout(connect, RETRY_MS, receive);
    $("login").onclose = () => {
      sessionStorage.setItem("key", $("key").value.trim());
      connect(receive);
    };
    $("login").showModal();
  };
}

setInterval(() => document.hidden || send({ watching: "still" }), 1000);
