// Wiring the page's controls to its modules, and starting it.

import { download, get, inBatch, post } from "./api.js";
import { catchUp, deleteBatch, listBatches, openBatch, openFolder, renameBatch, settled } from "./batch.js";
import { show } from "./desk.js";
import { dropped, picked } from "./files.js";
import { correct, forgetUndoing } from "./grading.js";
import { goTo, listenToKeys } from "./keys.js";
import { reported } from "./messages.js";
import { addHandles } from "./outlines.js";
import { $, grader, isBlind, state } from "./state.js";
import { add, addWaiting, discardWaiting } from "./upload.js";
import { choose, drawRows, firstOf, isListed, patientOfRow, start } from "./worklist.js";

const CATCH_UP_MS = 4000;

function on(target, type, handler) {
  const targets = typeof target === "string" ? document.querySelectorAll(target) : [target];
  for (const one of targets) one.addEventListener(type, reported(handler));
}

// Batches
on("#batches", "change", ({ target }) => openBatch(target.value));
on("#new", "click", () => openBatch(""));
on("#open", "click", openFolder);
on("#rename", "click", renameBatch);
on("#delete", "click", deleteBatch);
on("#lists button", "click", () => post(inBatch("lists")).then(catchUp));
on("[data-export]", "click", ({ target }) => download(inBatch(`exports/${target.dataset.export}`), target.dataset.export));
on("#agreement", "click", async () => {
  $("#agreed div").innerHTML = (await get(inBatch("agreement"))).html;
  $("#agreed").showModal();
});
on(document, "opened", forgetUndoing);
on(document, "click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu")) menu.open &&= target === menu.firstElementChild;
});

// A control that was used by mouse hands the keys back. One that is being typed into keeps them.
let isByMouse = false;
on(document, "pointerdown", () => (isByMouse = true));
on(document, "keydown", () => (isByMouse = false));
on("select", "change", ({ target }) => isByMouse && target.blur());
on(document, "click", ({ target }) => isByMouse && target.closest("button, summary, [type=checkbox]")?.blur());

// Files
on("[data-pick]", "click", ({ target }) => $(`#${target.dataset.pick}`).click());
on("[type=file]", "change", ({ target }) => {
  const files = picked(target);
  target.value = "";
  return add(files);
});
on(document, "dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.dataTransfer.types.includes("Files"));
});
on(document, "dragleave", () => document.body.classList.remove("dragging"));
on(document, "drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.types.includes("Files")) await add(await dropped(event.dataTransfer), { ask: true });
});
on("#waiting", "submit", (event) => (event.preventDefault(), addWaiting()));
on("#discard", "click", discardWaiting);

// The list and the visit
on("#search, #filter, #order", "input", ({ target }) => {
  choose();
  const stays = target.id === "search" && isListed(state.patient);
  return stays || show(start());
});
on("#worklist", "scroll", drawRows);
on(window, "resize", drawRows);
on("#worklist", "pointerdown", ({ target, pointerType }) => pointerType === "mouse" && chooseRow(target));
on("#worklist", "click", ({ target, pointerType }) => pointerType !== "mouse" && chooseRow(target));
on("#visit", "pointerdown", ({ target }) => {
  document.activeElement.blur();
  return chooseInVisit(target.closest(".card:not(.current)")?.dataset.row);
});
on("#visit", "click", ({ target }) => chooseInVisit(target.dataset.goto));
on("#visit", "zoomed", addHandles);
on("#visit", "redrawn", ({ detail }) => correct(detail.outlines, detail.done));

function chooseRow(target) {
  const patient = patientOfRow(target.closest(".row"));
  return patient && goTo(firstOf(patient));
}

function chooseInVisit(row) {
  return row && goTo([state.patient, state.patient.photographs.find((one) => one.row === Number(row))]);
}

// The grader. Blind, the list's order and filter must not give the model's answer away either.
function applyBlindness() {
  for (const option of document.querySelectorAll(".reveals")) option.disabled = isBlind();
  if ($("#filter").selectedOptions[0].disabled) $("#filter").value = "all";
  if ($("#order").selectedOptions[0].disabled) $("#order").value = "shuffled";
}

on("#grader, #blind", "change", async ({ target }) => {
  localStorage.setItem("grader", grader());
  localStorage.setItem("blind", isBlind());
  applyBlindness();
  await settled();
  if (target.id === "blind") state.photograph = null;
  if (state.batch) await openBatch(state.batch.key);
});

$("#grader").value = localStorage.getItem("grader") ?? "";
$("#blind").checked = localStorage.getItem("blind") === "true";
applyBlindness();
listenToKeys();
setInterval(() => document.hidden || catchUp().catch(() => {}), CATCH_UP_MS);

async function firstBatch() {
  const known = (await listBatches()).map(({ key }) => key);
  const wanted = [location.hash.slice(1), document.body.dataset.opened].find((key) => key === "new" || known.includes(key));
  return known.includes(wanted) ? wanted : "";
}

reported(openBatch)(firstBatch());
