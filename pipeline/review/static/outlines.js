// Dragging an outline. The polygons on screen are the latest state, whatever is still being saved.

import { $, isOn } from "./state.js";
import { under } from "./viewer.js";

const SIZE = 320;
const HANDLES = 12;
const HANDLE_PIXELS = 6;

const edits = new WeakMap(); // for each overlay, its drags and saves that have not ended
const count = (overlay, step) => edits.set(overlay, (edits.get(overlay) ?? 0) + step);
export const isBeingEdited = (overlay) => edits.get(overlay) > 0;
export let endedEdits = 0;

const pointsOf = (polygon) => Array.from(polygon.points, ({ x, y }) => [x, y]);

// Put handles on the current card's disc or cup, if either is being edited.
export function addHandles() {
  const overlay = $("#visit .current .overlay");
  if (isBeingEdited(overlay) && overlay.querySelector("circle")) return;
  for (const handle of document.querySelectorAll("#visit .overlay circle")) handle.remove();
  const name = isOn("d") ? "disc" : isOn("c") && "cup";
  const polygon = name && overlay?.querySelector(`.${name}-outline`);
  if (!polygon || !polygon.points.length) return;
  for (let n = 0; n < HANDLES; n++) {
    const handle = document.createElementNS(overlay.namespaceURI, "circle");
    handle.dataset.index = Math.floor((n * polygon.points.length) / HANDLES);
    handle.onpointerdown = (down) => drag(down, handle, polygon);
    overlay.append(handle);
  }
  placeHandles(polygon);
}

function placeHandles(polygon) {
  const radius = HANDLE_PIXELS / polygon.getScreenCTM().a;
  for (const handle of polygon.parentNode.querySelectorAll("circle")) {
    const { x, y } = polygon.points[handle.dataset.index];
    for (const [name, value] of Object.entries({ cx: x, cy: y, r: radius })) handle.setAttribute(name, value);
  }
}

// A handle pulls its neighbours along, so the curve stays smooth. With Shift, all points move.
function drag(down, handle, polygon) {
  const overlay = polygon.parentNode;
  const [start, held, index] = [pointsOf(polygon), under(down, overlay), Number(handle.dataset.index)];
  let hasMoved = false;
  count(overlay, 1);
  handle.setPointerCapture(down.pointerId);
  handle.onpointermove = (move) => {
    const now = under(move, overlay);
    const shift = [now.x - held.x, now.y - held.y];
    const points = start.map((point, at) => {
      const distance = Math.min(Math.abs(at - index), start.length - Math.abs(at - index));
      const pull = move.shiftKey ? 1 : Math.exp(-(((distance * HANDLES) / start.length / 1.2) ** 2));
      return point.map((value, axis) => Math.min(SIZE, Math.max(0, value + pull * shift[axis])));
    });
    polygon.setAttribute("points", points.join(" "));
    placeHandles(polygon);
    hasMoved ||= shift.some(Boolean);
  };
  handle.onpointerup = handle.onpointercancel = () => {
    handle.onpointermove = handle.onpointerup = handle.onpointercancel = null;
    const done = () => (count(overlay, -1), endedEdits++);
    if (!hasMoved) return done();
    const [disc, cup] = Array.from(overlay.querySelectorAll("polygon"), pointsOf);
    overlay.dispatchEvent(new CustomEvent("redrawn", { bubbles: true, detail: { outlines: { disc, cup }, done } }));
  };
}
