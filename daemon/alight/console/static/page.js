// Small helpers for the page. Text only ever goes in as text.

export const $ = (id) => document.getElementById(id);
export const now = () => performance.now() / 1000;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A cleared context in CSS pixels, with the canvas at the screen's own resolution. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = pen.lineCap = "round";
  return { pen, width, height };
}

export function bitmap(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return createImageBitmap(new Blob([bytes]));
}

/** A grey PNG as a canvas, with each level turned into [red, green, blue, alpha]. */
export async function recoloured(base64, colour) {
  const image = await bitmap(base64);
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.drawImage(image, 0, 0);
  const pixels = pen.getImageData(0, 0, image.width, image.height);
  const table = new Uint32Array(Uint8ClampedArray.from(Array.from({ length: 256 }, (_, level) => colour(level)).flat()).buffer);
  const words = new Uint32Array(pixels.data.buffer);
  for (let i = 0; i < words.length; i++) words[i] = table[pixels.data[4 * i]];
  pen.putImageData(pixels, 0, 0);
  return canvas;
}

/** Stroke the current path with a rim, so that it shows on any ground. */
export function rimmed(pen, colour, width, rim = "#000b") {
  for (const [style, wider] of [[rim, 2.5], [colour, 0]]) {
    pen.strokeStyle = style;
    pen.lineWidth = width + wider;
    pen.stroke();
  }
}
