// The list of patients: which are in it, in what order, and which photograph comes next.

import { $, element, isBlind, state } from "./state.js";

const ROW_HEIGHT = 46;
const URGENCY = { refer: 0, retake: 1, routine: 2 };
export const AGREEING = { refer: "glaucoma", routine: "normal", retake: "ungradable" };

const some = (test) => (patient) => patient.photographs.some(test);
const FILTERS = {
  all: () => true,
  ungraded: some((one) => one.id && !one.verdict),
  unseen: some((one) => one.id && !one.mine),
  refer: (patient) => patient.action === "refer",
  retake: (patient) => patient.action === "retake",
  routine: (patient) => patient.action === "routine",
  overruled: some((one) => one.verdict && one.verdict !== AGREEING[one.action]),
  disputed: some((one) => one.disputed),
};
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;
const byRisk = (a, b) => (b.risk ?? -1) - (a.risk ?? -1);
const scrambled = (patient) => patient.photographs[0].id || "z"; // a checksum, so the order lasts
const ORDERS = {
  urgency: (a, b) => URGENCY[a.action] - URGENCY[b.action] || byRisk(a, b),
  risk: byRisk,
  name: (a, b) => naturally(a.name, b.name),
  visit: (a, b) => naturally(b.visit, a.visit),
  shuffled: (a, b) => (scrambled(a) < scrambled(b) ? -1 : 1),
};

// Chosen anew only when the grader asks, so that no verdict moves the list under their hands.
let listed = [];

export function choose() {
  const words = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFound = (patient) => words.every((word) => patient.text.toLowerCase().includes(word));
  listed = state.patients.filter(FILTERS[$("#filter").value]).filter(isFound).sort(ORDERS[$("#order").value]);
  $("#worklist > div").style.height = `${listed.length * ROW_HEIGHT}px`;
  draw();
}

export const isListed = (patient) => listed.includes(patient);

// A second grader needs their own verdict on every eye; otherwise anybody's will do.
const countsOnlyMine = () => isBlind() || ["unseen", "disputed", "overruled"].includes($("#filter").value);
export const isUngraded = (one) => Boolean(one.id) && !(countsOnlyMine() ? one.mine : one.verdict);

// Each of these returns [patient, photograph], or nothing.

export function firstOf(patient) {
  return patient && [patient, patient.photographs.find(isUngraded) ?? patient.photographs[0]];
}

export function start() {
  return firstOf(listed.find(some(isUngraded)) ?? listed[0]);
}

export function neighbouringPatient(step) {
  return firstOf(listed[listed.indexOf(state.patient) + step]);
}

export function neighbour(step) {
  const { patient, photograph } = state;
  const fellow = patient?.photographs[patient.photographs.indexOf(photograph) + step];
  if (fellow) return [patient, fellow];
  const other = listed[listed.indexOf(patient) + step];
  return other && [other, other.photographs.at(step > 0 ? 0 : -1)];
}

// It finishes the patient on screen, goes on down the list, and then starts again at its top.
export function nextUngraded() {
  const { patient, photograph } = state;
  const later = patient?.photographs.slice(patient.photographs.indexOf(photograph) + 1).find(isUngraded);
  if (later) return [patient, later];
  const after = listed.indexOf(patient) + 1;
  return firstOf([...listed.slice(after), ...listed.slice(0, after)].find(some(isUngraded)));
}

export function scrollToCurrent() {
  const view = $("#worklist");
  const top = listed.indexOf(state.patient) * ROW_HEIGHT;
  view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + ROW_HEIGHT - view.clientHeight));
  draw();
}

export function draw() {
  drawRows();
  let [total, left] = [0, 0];
  const mineOnly = countsOnlyMine();
  for (const { photographs } of state.patients) {
    for (const one of photographs) {
      if (one.id) total += 1;
      if (one.id && !(mineOnly ? one.mine : one.verdict)) left += 1;
    }
  }
  const shown = listed.length < state.patients.length ? `${listed.length} of ` : "";
  $("#count").replaceChildren(
    element("b", `${total - left} of ${total} graded${mineOnly ? " by you" : ""}`),
    element("span", `${shown}${state.patients.length} patient(s)`, "note"),
  );
}

// Only the rows in view exist, so the list is as quick at 20,000 as at 20.
export function drawRows() {
  const { scrollTop, clientHeight } = $("#worklist");
  const first = Math.floor(scrollTop / ROW_HEIGHT);
  const inView = listed.slice(first, first + clientHeight / ROW_HEIGHT + 2);
  $("#worklist > div").replaceChildren(...inView.map((patient, offset) => row(patient, first + offset)));
}

function row(patient, position) {
  const gradable = patient.photographs.filter((one) => one.id);
  const done = gradable.filter((one) => !isUngraded(one)).length;
  const isHidden = isBlind() && done < gradable.length;
  const notes = [patient.reason || (patient.chance && `model ${patient.chance}`)];
  if (FILTERS.disputed(patient)) notes.unshift("graders disagree");

  const name = element("span", "", "name");
  name.append(element("bdi", patient.label));
  const made = Object.assign(element("div", "", "row"), { title: `${patient.name}\n${patient.reason}`.trim() });
  made.append(
    name,
    element("b", isHidden ? "" : patient.action, patient.action),
    element("span", isHidden ? "" : notes.filter(Boolean).join(", "), "note"),
    element("span", gradable.length ? `${done === gradable.length ? "✓ " : ""}${done}/${gradable.length}` : "", "note"),
  );
  if (isHidden) made.title = patient.name;
  made.style.top = `${position * ROW_HEIGHT}px`;
  made.setAttribute("role", "option");
  made.setAttribute("aria-selected", patient === state.patient);
  made.dataset.position = position;
  return made;
}

export const patientOfRow = (made) => made && listed[made.dataset.position];
