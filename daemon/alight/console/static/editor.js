// Corrects one frozen frame: remove a false alarm, fix a box, or draw a missed one.

import { $, element } from "./page.js";
import { draw, nearest, pointed } from "./video.js";

const LEAST_SIDE = 2; // pixels of the frame

export class Editor {
  constructor(preview, labels) {
    this.preview = preview;
    this.things = preview.found.objects.map(({ label, box }) => ({ label, box: [...box] }));
    const names = new Set([...labels, ...this.things.map((each) => each.label)]);
    $("label").replaceChildren(...[...names].map((name) => Object.assign(element("option", "", name), { value: name })));
  }

  draw() {
    $("remove").disabled = !this.picked;
    draw(this.preview, this);
  }

  press(event) {
    const at = pointed(event), box = this.picked?.box;
    const reach = box && Math.min(at.reach, Math.max(box[2] - box[0], box[3] - box[1]) / 2);
    const corner = box && [[0, 1], [2, 1], [0, 3], [2, 3]].find(([x, y]) => Math.hypot(box[x] - at.x, box[y] - at.y) < reach);
    const inside = box && nearest([this.picked], { ...at, reach: 0 });
    this.drag = { from: at, box: box && [...box], sides: corner ?? (inside ? [0, 1, 2, 3] : null), moved: false };
    $("video").setPointerCapture(event.pointerId);
  }

  move(event) {
    const { drag } = this, at = pointed(event);
    if (!drag || (!drag.moved && Math.hypot(at.x - drag.from.x, at.y - drag.from.y) < at.reach / 5)) return;
    if (!drag.sides) {
      Object.assign(drag, { box: [drag.from.x, drag.from.y, drag.from.x, drag.from.y], sides: [2, 3] });
      this.things.push((this.picked = { label: $("label").value }));
    }
    drag.moved = true;
    const shift = [at.x - drag.from.x, at.y - drag.from.y], { size } = this.preview.found;
    const [x0, y0, x1, y1] = drag.box.map((value, side) =>
      Math.min(Math.max(value + drag.sides.includes(side) * shift[side % 2], 0), size[side % 2]));
    this.picked.box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
    this.draw();
  }

  release() {
    const box = this.picked?.box;
    if (this.drag && !this.drag.moved) this.picked = nearest(this.things, this.drag.from);
    else if (this.drag && Math.min(box[2] - box[0], box[3] - box[1]) < LEAST_SIDE) this.remove();
    if (this.picked) $("label").value = this.picked.label;
    this.drag = null;
    this.draw();
  }

  relabel() {
    if (this.picked) this.picked.label = $("label").value;
    this.draw();
  }

  remove() {
    this.things = this.things.filter((each) => each !== this.picked);
    this.picked = null;
    this.draw();
  }

  request() {
    const { found, data } = this.preview;
    const labels = this.things.map(({ label, box }) => ({ label, box: box.map((value, side) => Math.min(value / found.size[side % 2], 1)) }));
    return { request: "correct", camera: found.camera, data, labels };
  }
}
