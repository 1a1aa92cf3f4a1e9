// The keys, and the buttons that stand for them.

import { get, inBatch } from "./api.js";
import { cardOf, isSeen, show, updateTools } from "./desk.js";
import { TOO_EARLY, agree, allowChange, correct, grade, undo } from "./grading.js";
import { reported, say } from "./messages.js";
import { $, isOn, state } from "./state.js";
import { frameAll, lightAll, zoomMiddle } from "./viewer.js";
import { neighbour, neighbouringPatient, nextUngraded } from "./worklist.js";

const button = (key) => $(`[data-key="${key}"]`);
const ZOOM_STEP = 1.4;
const NEXT_LETTER_MS = 600;
const MAY_REPEAT = ["j", "k", "arrowdown", "arrowup", "arrowleft", "arrowright", "+", "=", "-"];

export function goTo(place, otherwise = "That is the end of the list.") {
  if (!place) return say(otherwise);
  if (place[1] !== state.photograph) allowChange();
  return show(place);
}

function turn(key, on = !isOn(key)) {
  button(key).setAttribute("aria-pressed", on);
  document.body.classList.toggle(`${key}-on`, on);
}

function edit(key, other) {
  turn(key);
  turn(other, false);
  turn("o", true);
  turn("f", false);
  updateTools();
}

async function print(what) {
  if (!state.photograph) return;
  $("#sheet").innerHTML = (await get(inBatch(`rows/${state.photograph.row}/${what}`))).html;
  const images = [...$("#sheet").querySelectorAll("img")];
  await Promise.allSettled(images.map((image) => Object.assign(image, { loading: "eager" }).decode()));
  window.print();
}

const KEYS = {
  g: () => grade("glaucoma"),
  n: () => grade("normal"),
  u: () => grade("ungradable"),
  a: agree,
  x: () => grade(""),
  z: undo,
  j: () => goTo(neighbour(1)),
  k: () => goTo(neighbour(-1)),
  arrowright: () => goTo(neighbour(1)),
  arrowleft: () => goTo(neighbour(-1)),
  arrowdown: () => goTo(neighbouringPatient(1)),
  arrowup: () => goTo(neighbouringPatient(-1)),
  " ": () => goTo(nextUngraded(), "Nothing is left to grade here."),
  "/": () => $("#search").select(),
  "+": () => zoomMiddle(cardOf(state.photograph), ZOOM_STEP),
  "=": () => zoomMiddle(cardOf(state.photograph), ZOOM_STEP),
  "-": () => zoomMiddle(cardOf(state.photograph), 1 / ZOOM_STEP),
  w: () => (turn("w"), frameAll()),
  e: () => (turn("e"), lightAll()),
  s: () => (turn("s"), lightAll()),
  f: () => turn("f"),
  o: () => turn("o"),
  h: () => (turn("h"), say(isOn("h") ? $("#about-heat").textContent : "")),
  d: () => edit("d", "c"),
  c: () => edit("c", "d"),
  r: () => isSeen() && correct({}),
  p: () => print("eye"),
  t: () => print("patient"),
};

const press = reported((key) => !button(key)?.disabled && KEYS[key]());

// After a click on the list, one letter by itself is a key, and two in a row start a name.
let held = null;
function typedIntoList(event) {
  const key = event.key.toLowerCase();
  if (held || !Object.hasOwn(KEYS, key)) {
    clearTimeout(held?.timer);
    $("#search").value = held?.letter ?? "";
    held = null;
    return $("#search").focus();
  }
  event.preventDefault();
  const meant = isSeen() && state.photograph;
  const timer = setTimeout(() => {
    held = null;
    if (meant !== state.photograph) return say(TOO_EARLY);
    $("#worklist").blur();
    press(key);
  }, NEXT_LETTER_MS);
  held = { letter: event.key, timer };
}

function onKey(event) {
  const key = event.key?.toLowerCase(); // autofill sends none
  if ($("#desk").hidden || $("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (key === "enter" || key === "escape") event.target.closest("form") || event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey) {
    const meant = { p: "t", z: "z" }[key];
    if (meant && !event.shiftKey && !event.repeat) event.preventDefault(), press(meant);
    return;
  }
  if (event.target === $("#worklist") && /^\S$/u.test(key)) return event.repeat || typedIntoList(event);
  if (key === " " && event.target.matches(":focus-visible:is(button, summary, input)")) return;
  if (!Object.hasOwn(KEYS, key) || event.altKey) return;
  event.preventDefault();
  if (!event.repeat || MAY_REPEAT.includes(key)) press(key);
}

export function listenToKeys() {
  turn("o", true);
  document.onkeydown = onKey;
  for (const one of document.querySelectorAll("[data-key]")) one.onclick = () => press(one.dataset.key);
  window.onafterprint = () => $("#sheet").replaceChildren();
}
