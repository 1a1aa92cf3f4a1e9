// The open batch: loading its list, and keeping that in step with the server.

import { get, inBatch, post } from "./api.js";
import { lookAway, refresh, show } from "./desk.js";
import { reported, say, warn } from "./messages.js";
import { $, state } from "./state.js";
import { choose, draw, isListed, start } from "./worklist.js";

let byName = new Map();
let turn = 0; // of the latest choice of a batch, which makes any earlier one void
let loading = Promise.resolve();
let listing = Promise.resolve();

export function listBatches() {
  listing = listing.catch(() => {}).then(async () => {
    const batches = await get("/batches");
    const options = batches.map(({ key, name, isScreened }) => new Option(name + (isScreened ? "" : " (unfinished)"), key));
    $("#batches").replaceChildren(new Option("New batch", ""), ...options);
    $("#batches").value = state.batch?.key ?? "";
    return batches;
  });
  return listing;
}

// It takes a key, or the promise of one. Without a key, it shows the page on which a new batch starts.
export async function openBatch(key) {
  const mine = ++turn;
  lookAway();
  const place = await (loading = load(key, mine));
  if (mine === turn) await Promise.all([show(place, { afresh: true }), listBatches()]);
}

// Until this resolves, `state.batch` may still be the one that the grader is leaving.
export async function settled() {
  for (let awaited; awaited !== loading; ) await (awaited = loading).catch(() => {});
}

// Load a batch anew. If the grader has gone on to another, that must not change under their keys.
export async function reopen(key) {
  await settled();
  await (state.batch?.key === key ? openBatch(key) : listBatches());
}

async function load(chosen, mine) {
  const key = await chosen;
  const was = state.batch?.key === key ? { ...state } : {};
  const batch = key ? await get(`/batches/${key}`) : null;
  const { patients = [], ...list } = batch?.isScreened ? await get(`/batches/${key}/patients`) : {};
  if (mine !== turn) return;
  Object.assign(state, { batch: batch && { ...batch, ...list }, patients, patient: null, photograph: null });
  byName = new Map(patients.map((patient) => [patient.name, patient]));
  history.replaceState(null, "", key ? `#${key}` : "#new");
  document.dispatchEvent(new Event("opened"));
  if (!was.batch) ($("#search").value = ""), say("");
  drawBatch();
  choose();
  return samePhotograph(was.photograph, was.patient) ?? start();
}

function samePhotograph(old, itsPatient) {
  for (const patient of old ? [byName.get(itsPatient.name), ...state.patients] : []) {
    const found = patient?.photographs.find((one) => (old.id ? one.id === old.id : one.row === old.row));
    if (found && isListed(patient)) return [patient, found];
  }
}

function drawBatch() {
  const { batch } = state;
  const parts = [batch?.waiting && `${batch.waiting} photograph(s)`, batch?.waitingTable].filter(Boolean);
  $("#waiting").hidden = !parts.length || !$("#progress").hidden;
  $("#waiting span").textContent = `Arrived, but not yet part of this batch: ${parts.join(" and ")}. Drop any others again.`;
  $("#welcome").hidden = Boolean(batch?.isScreened);
  $("#desk").hidden = !batch?.isScreened;
  $("#about").textContent = batch?.about ?? "";
  $("#delete").textContent = batch?.isOwn ? "Delete" : "Remove from this list";
  for (const part of document.querySelectorAll(".needs-batch")) part.hidden = !batch;
  for (const part of document.querySelectorAll(".needs-results")) part.hidden = !batch?.isScreened;
  drawLists();
}

function drawLists() {
  const { areListsStale, listsError } = state.batch ?? {};
  $("#lists span").textContent = areListsStale ? "The lists on disk are behind." : "The lists on disk are up to date.";
  if (listsError) $("#lists span").append(` ${listsError}`);
  $("#lists button").hidden = !areListsStale;
}

// Take in what has changed since: by this grader, or by another in another window.
let catching = Promise.resolve();
export function catchUp() {
  catching = catching.catch(() => {}).then(async () => {
    const { batch } = state;
    if (!batch?.isScreened) return;
    const { patients, ...list } = await get(inBatch("patients"), { since: batch.count });
    if (batch !== state.batch) return;
    Object.assign(batch, list);
    for (const { photographs, ...news } of patients) {
      const patient = Object.assign(byName.get(news.name), news);
      photographs.forEach((one, at) => Object.assign(patient.photographs[at], one));
    }
    drawLists();
    if (patients.length) draw();
    if (patients.some(({ name }) => name === state.patient?.name)) await refresh();
  });
  return catching;
}

export async function renameBatch() {
  const name = prompt("The batch's name:", state.batch.name);
  if (!name) return;
  await post(inBatch("name"), { name });
  state.batch.name = name;
  await listBatches();
}

export async function deleteBatch() {
  const { name, folder, isOwn } = state.batch;
  const question = isOwn
    ? `Delete "${name}" for good, with its copies of the photographs and every verdict?`
    : `Remove "${name}" from the list? ${folder} stays as it is.`;
  if (!confirm(question)) return;
  await post(inBatch("delete"));
  await openBatch("");
}

export async function openFolder() {
  const folder = prompt("The folder that `screen` wrote:");
  if (folder) await openBatch((await post("/batches", { folder })).key);
}

let isReloading = false;
document.addEventListener("screenedagain", reported(async () => {
  if (isReloading) return;
  const isOwnDoing = !$("#progress").hidden;
  isReloading = true;
  await reopen(state.batch.key).finally(() => (isReloading = false));
  if (!isOwnDoing) warn("This folder has been screened again, so the list has been loaded anew.", "screened again");
}));
