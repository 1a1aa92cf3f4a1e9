// One photograph in an SVG: zoom, pan, red-free light and stretched contrast.

import { isOn } from "./state.js";

const AROUND_DISC = 1.25; // close-ups in the first view
const ORIGINAL_AFTER_MS = 200; // so that leafing through decodes no full photographs
const SAMPLE = 64;
const GREEN_ONLY = "0 1 0 0 0  0 1 0 0 0  0 1 0 0 0  0 0 0 1 0";
const UNCHANGED = "1 0 0 0 0  0 1 0 0 0  0 0 1 0 0  0 0 0 1 0";

const arrivals = new WeakMap();
const viewers = () => document.querySelectorAll("#visit .viewer");

// Resolves once the card's picture has loaded, or is known to be missing.
export const loaded = (card) => arrivals.get(card);

export function setUp(card, originalAddress) {
  const svg = card?.querySelector(".viewer");
  if (!svg) return;
  const picture = svg.querySelector(".close-up") ?? svg.querySelector(".preview");
  arrivals.set(card, new Promise((resolve) => (picture.onload = picture.onerror = resolve)));
  frame(svg);
  light(svg);
  (svg.querySelector(".preview") ?? picture).addEventListener("load", () => light(svg));
  follow(svg);

  const original = svg.querySelector(".original");
  if (!original) return;
  original.onload = () => (svg.classList.add("has-original"), light(svg));
  original.onerror = () => (card.querySelector(".missing").hidden = false);
  setTimeout(() => svg.isConnected && original.setAttribute("href", originalAddress), ORIGINAL_AFTER_MS);
}

export const frameAll = () => viewers().forEach((svg) => (frame(svg), light(svg)));
export const lightAll = () => viewers().forEach(light);

export function zoomMiddle(card, factor) {
  const svg = card?.querySelector(".viewer");
  if (!svg) return;
  const { x, y, width, height } = svg.viewBox.baseVal;
  zoom(svg, factor, { x: x + width / 2, y: y + height / 2 });
  light(svg);
}

// Where a pointer is, in the coordinates of `shape`.
export const under = (event, shape) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(shape.getScreenCTM().inverse());

function extent(image) {
  const { a, d, e, f } = image.transform.baseVal.consolidate()?.matrix ?? new DOMMatrix();
  return { x: e, y: f, width: a * image.width.baseVal.value, height: d * image.height.baseVal.value };
}

function look(svg, x, y, side) {
  svg.setAttribute("viewBox", `${x} ${y} ${side} ${side}`);
  svg.dispatchEvent(new Event("zoomed", { bubbles: true }));
}

function frame(svg) {
  const [whole, disc] = [svg.querySelector(".preview"), svg.querySelector(".close-up")];
  const isWhole = whole && (isOn("w") || !disc);
  const { x, y, width, height } = extent(isWhole ? whole : disc);
  const side = Math.max(width, height) * (isWhole || !whole ? 1 : AROUND_DISC);
  look(svg, x + (width - side) / 2, y + (height - side) / 2, side);
}

function zoom(svg, factor, centre) {
  const { x, y, width } = svg.viewBox.baseVal;
  const whole = extent(svg.querySelector("image"));
  const widest = Math.max(whole.width, whole.height, width);
  const scale = Math.min(widest, Math.max(widest / 60, width / factor)) / width;
  look(svg, centre.x + (x - centre.x) * scale, centre.y + (y - centre.y) * scale, width * scale);
}

function follow(svg) {
  let settling;
  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(svg, Math.exp(-event.deltaY / 500), under(event, svg));
    clearTimeout(settling);
    settling = setTimeout(() => light(svg), 150);
  };
  svg.ondblclick = (event) => (zoom(svg, 2, under(event, svg)), light(svg));
  svg.onpointerdown = (down) => {
    if (down.button || down.target.matches("circle")) return;
    const held = under(down, svg);
    svg.setPointerCapture(down.pointerId);
    svg.onpointermove = (move) => {
      const [now, { x, y, width }] = [under(move, svg), svg.viewBox.baseVal];
      look(svg, x + held.x - now.x, y + held.y - now.y, width);
    };
    svg.onlostpointercapture = () => ((svg.onpointermove = null), light(svg));
  };
}

function light(svg) {
  const [filter, pictures] = [svg.querySelector("filter"), svg.querySelector(".pictures")];
  pictures.setAttribute("filter", isOn("e") || isOn("s") ? `url(#${filter.id})` : "none");
  if (!isOn("e") && !isOn("s")) return;
  filter.firstElementChild.setAttribute("values", isOn("e") ? GREEN_ONLY : UNCHANGED);
  const levels = isOn("s") ? levelsInView(svg) : [];
  [...filter.lastElementChild.children].forEach((transfer, channel) => {
    const [low, high] = levels[isOn("e") ? 1 : channel] ?? [0, 255];
    transfer.setAttribute("slope", 255 / (high - low));
    transfer.setAttribute("intercept", -low / (high - low));
  });
}

// Each channel's darkest and brightest value in view, apart from the black around the field.
function levelsInView(svg) {
  const context = new OffscreenCanvas(SAMPLE, SAMPLE).getContext("2d", { willReadFrequently: true });
  const view = svg.viewBox.baseVal;
  context.scale(SAMPLE / view.width, SAMPLE / view.height);
  context.translate(-view.x, -view.y);
  for (const image of svg.querySelectorAll(svg.matches(".has-original") ? ".preview" : ".preview, .close-up")) {
    const { x, y, width, height } = extent(image);
    try {
      context.drawImage(image, x, y, width, height);
    } catch {
      return []; // it has not loaded
    }
  }
  const { data } = context.getImageData(0, 0, SAMPLE, SAMPLE);
  return [0, 1, 2].map((channel) => {
    const values = data.filter((_, at) => at % 4 === channel && data[at - channel] > 20).sort();
    const [low, high] = [values[Math.floor(values.length / 100)] ?? 0, values.at(-1) ?? 255];
    return [low, Math.max(high, low + 30)];
  });
}
