// The visit on screen, and which of its photographs the keys are about.

import { get, inBatch } from "./api.js";
import { addHandles, endedEdits, isBeingEdited } from "./outlines.js";
import { $, element, isBlind, state } from "./state.js";
import { loaded, setUp } from "./viewer.js";
import { scrollToCurrent } from "./worklist.js";

// Nobody has looked at a picture in less, so an earlier key was meant for the one before.
const GLANCE_MS = 250;

let turn = 0; // of the latest move, which makes any earlier one void
let glance = null;

export const isSeen = () => "seen" in $("#visit").dataset;
export const cardOf = (photograph) => photograph && $(`#visit .card[data-row="${photograph.row}"]`);

// Tell whether the current card was in view. If the grader has scrolled away, bring it back.
export function bringIntoView() {
  const card = cardOf(state.photograph);
  const { top, bottom } = card.getBoundingClientRect();
  const middle = (Math.max(0, $("#tools").getBoundingClientRect().bottom) + innerHeight) / 2;
  const isInView = top < middle + innerHeight / 4 && bottom > middle - innerHeight / 4;
  if (!isInView) card.querySelector("figure").scrollIntoView({ block: "center" });
  return isInView;
}

export function lookAway() {
  clearTimeout(glance);
  delete $("#visit").dataset.seen;
  return ++turn;
}

export async function show(place, { afresh = false } = {}) {
  const mine = lookAway();
  const [patient = null, photograph = null] = place ?? [];
  const isOnScreen = !afresh && patient === state.patient && cardOf(photograph);
  Object.assign(state, { patient, photograph });
  scrollToCurrent();
  if (!patient) return $("#visit").replaceChildren(element("p", "No patient fits this search and filter."));
  if (!isOnScreen) {
    const visit = await fetchVisit(photograph).catch((error) => {
      if (mine === turn) $("#visit").replaceChildren();
      throw error;
    });
    if (mine !== turn) return;
    $("#visit").replaceChildren(visit);
    $("#stage").scrollTop = 0;
    for (const one of patient.photographs) setUp(cardOf(one), inBatch(`photographs/${one.id}/original`));
  }
  const card = cardOf(photograph);
  for (const other of $("#visit").querySelectorAll(".card")) other.classList.toggle("current", other === card);
  card.querySelector("figure").scrollIntoView({ block: "nearest" });
  updateTools();
  await loaded(card);
  if (mine !== turn) return;
  document.dispatchEvent(new Event("shown"));
  glance = setTimeout(() => ($("#visit").dataset.seen = photograph.row), GLANCE_MS);
}

// Bring the words and outlines up to date, and leave the pictures as the grader has set them.
export async function refresh() {
  const { photograph, patient } = state;
  if (!cardOf(photograph)) return;
  const endedBefore = endedEdits;
  const visit = await fetchVisit(photograph);
  if (patient !== state.patient || photograph.visit !== state.photograph.visit) return;
  if (endedEdits !== endedBefore) return refresh(); // the answer may be older than the outline on screen
  for (const part of visit.querySelectorAll("[data-live]")) {
    const old = $(`#visit [data-live="${part.dataset.live}"]`);
    if (old && !isBeingEdited(old)) old.replaceChildren(...part.childNodes);
  }
  updateTools();
}

export function updateTools() {
  const { photograph } = state;
  const card = cardOf(photograph);
  const enable = (keys, isEnabled) => [...keys].forEach((key) => ($(`[data-key="${key}"]`).disabled = !isEnabled));
  enable("a", !isBlind() || photograph?.mine);
  enable("dcr", card?.querySelector("polygon.disc-outline"));
  enable("f", $("#visit .flicker"));
  addHandles();
}

async function fetchVisit(photograph) {
  const { html } = await get(inBatch(`rows/${photograph.row}/visit`));
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}
