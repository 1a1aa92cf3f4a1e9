// The page: the worklist, the keys, and what they change.

import { get, post } from "./api.js";
import { card, element, makeEditable, percent } from "./card.js";
import { dropped, picked, screen } from "./upload.js";

const ROW_HEIGHT = 32;
const AGREEING = { refer: "glaucoma", routine: "normal", retake: "ungradable" };
const $ = (selector) => document.querySelector(selector);
const button = (key) => $(`[data-key="${key}"]`);

let batch = null; // key, threshold, about, and the lists "judged" and "unjudged"
let list = [];
let position = 0;
let shown = null; // the current eye in full, and its patient's other images
let editing = null;

// One action at a time, so that a quick second key never lands on the eye before.
let queue = Promise.resolve();
function act(action) {
  queue = queue.then(() => (tell(""), action())).catch((error) => tell(error.message));
}

function tell(message) {
  Object.assign($("#message"), { textContent: message, hidden: !message });
}

async function listBatches() {
  const options = (await get("/batches")).map(({ key, name }) => new Option(name, key));
  $("#batches").replaceChildren(new Option("Earlier screenings", ""), ...options);
  $("#batches").value = batch?.key ?? "";
}

async function openBatch(key) {
  const { eyes, ...facts } = await get(`/batches/${key}`);
  const judged = eyes.filter((eye) => eye.status === "ok");
  batch = { key, ...facts, judged, unjudged: eyes.filter((eye) => eye.status !== "ok") };
  history.replaceState(null, "", `#${key}`);
  $("#welcome").hidden = true;
  $("#desk").hidden = false;
  $("#about").textContent = batch.about;
  Object.assign($("#export"), { href: `/batches/${key}/labels.csv`, hidden: false });
  await Promise.all([showList(judged.length ? "judged" : "unjudged"), listBatches()]);
}

async function showList(name) {
  list = batch[name];
  for (const [which, title] of [["judged", "By risk"], ["unjudged", "Not judged"]]) {
    const tab = $(`[data-list="${which}"]`);
    Object.assign(tab, { textContent: `${title} (${batch[which].length})`, disabled: !batch[which].length });
    tab.ariaPressed = which === name;
  }
  $("#worklist > div").style.height = `${list.length * ROW_HEIGHT}px`;
  await select(Math.max(0, list.findIndex((eye) => !eye.verdict)));
}

// Only the rows in view exist, so the list is as quick at 50,000 as at 50.
function drawRows() {
  const { scrollTop, clientHeight } = $("#worklist");
  const first = Math.floor(scrollTop / ROW_HEIGHT);
  const rows = list.slice(first, first + clientHeight / ROW_HEIGHT + 2).map((eye, offset) => {
    const row = Object.assign(element("div", "", "row"), { role: "option", title: eye.path });
    const label = eye.status === "ok" ? `${eye.action} ${Math.round(100 * eye.probability)}%` : eye.status;
    row.append(element("b", label, eye.action), element("span", eye.path.split(/[\\/]/).at(-1)), eye.verdict && `✓ ${eye.verdict}`);
    row.style.top = `${(first + offset) * ROW_HEIGHT}px`;
    row.ariaSelected = first + offset === position;
    row.onclick = () => act(() => select(first + offset));
    return row;
  });
  $("#worklist > div").replaceChildren(...rows);
}

async function select(wanted) {
  const next = Math.min(list.length - 1, Math.max(0, wanted));
  const answer = await get(`/batches/${batch.key}/eyes/${list[next].row}`);
  position = next;
  const view = $("#worklist");
  const top = position * ROW_HEIGHT;
  view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + ROW_HEIGHT - view.clientHeight));
  show(answer);
}

function show(answer) {
  shown = { ...answer, eye: answer.eyes.find((eye) => eye.row === list[position].row) };
  const { eye } = shown;
  list[position].verdict = eye.verdict;
  const view = card(eye, batch);
  $("#eye").replaceChildren(view);
  if (editing && eye.outlines.disc) {
    makeEditable(view, eye.outlines, editing, (outlines) => act(() => save({ outlines }, eye)));
  }
  $("#patient").textContent = patientLine();
  for (const key of "agnux") button(key).disabled = !eye.id;
  for (const key of "dc") button(key).disabled = !eye.outlines.disc;
  button("r").disabled = !eye.corrected;
  button("t").disabled = !eye.patient;
  button("d").ariaPressed = editing === "disc";
  button("c").ariaPressed = editing === "cup";
  drawRows();
}

function patientLine() {
  const { eye, eyes, patient_action } = shown;
  return eye.patient ? `Patient ${eye.patient}, ${eyes.length} image(s): ${patient_action}.` : "";
}

async function save(changes, eye = shown.eye) {
  try {
    await post(`/batches/${batch.key}/eyes/${eye.row}`, { id: eye.id, ...changes });
  } finally {
    await select(position);
  }
}

async function grade(verdict) {
  await save({ verdict });
  await select(position + 1);
}

function edit(name) {
  editing = editing === name ? null : name;
  if (editing) {
    document.body.classList.remove("outlines-off");
    button("o").ariaPressed = true;
  }
  show(shown);
}

// Each eye's riskiest image gets a card and the others a line, so that a patient fits one page.
async function print(eyes, heading) {
  const ranked = eyes.toSorted((a, b) => (b.probability ?? -1) - (a.probability ?? -1));
  const main = [...Map.groupBy(ranked, (eye) => eye.eye).values()].map((same) => same[0]).slice(0, 2);
  const rest = ranked.filter((eye) => !main.includes(eye));
  const line = (eye) => `${eye.path}: ${eye.action}${eye.status === "ok" ? `, ${percent(eye.probability)}` : ""}`;
  $("#sheet").replaceChildren(
    element("h1", heading),
    ...main.map((eye) => card(eye, batch)),
    element("p", rest.map(line).join("; ")),
    element("p", `${batch.about} Research software, not a medical device.`, "note"),
  );
  await Promise.allSettled([...$("#sheet").querySelectorAll("img")].map((image) => image.decode()));
  window.print();
}

const KEYS = {
  a: () => grade(AGREEING[shown.eye.action]),
  g: () => grade("glaucoma"),
  n: () => grade("normal"),
  u: () => grade("ungradable"),
  x: () => save({ verdict: null }),
  j: () => select(position + 1),
  k: () => select(position - 1),
  o: () => (button("o").ariaPressed = !document.body.classList.toggle("outlines-off")),
  h: () => (button("h").ariaPressed = document.body.classList.toggle("heat-on")),
  d: () => edit("disc"),
  c: () => edit("cup"),
  r: () => save({ outlines: null }),
  p: () => print([shown.eye], "Glaucoma screening"),
  t: () => print(shown.eyes, patientLine()),
};

async function add(files) {
  if (!files.length) return;
  const progress = (done) => {
    Object.assign($("progress"), { value: done, max: files.length });
    $("#progress span").textContent = `Screened ${done} of ${files.length}`;
  };
  progress(0);
  $("#progress").hidden = false;
  const { key, leftOut } = await screen(files, progress).finally(() => ($("#progress").hidden = true));
  if (key) await openBatch(key);
  if (leftOut.length) tell(`${leftOut.length} file(s) left out: ${leftOut.slice(0, 20).join(", ")}`);
}

function press(key) {
  act(() => shown && !button(key).disabled && KEYS[key]());
}

for (const key of Object.keys(KEYS)) button(key).onclick = () => press(key);
document.onkeydown = (event) => {
  const key = { ArrowDown: "j", ArrowUp: "k" }[event.key] ?? event.key.toLowerCase();
  const held = event.repeat && !"jk".includes(key); // a key held down must not grade unseen eyes
  if (!Object.hasOwn(KEYS, key) || held || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  press(key);
};
for (const tab of document.querySelectorAll("[data-list]")) tab.onclick = () => act(() => showList(tab.dataset.list));
for (const picker of document.querySelectorAll("[data-pick]")) {
  const input = $(`#${picker.dataset.pick}`);
  picker.onclick = () => input.click();
  input.onchange = () => {
    const files = picked(input);
    input.value = "";
    act(() => add(files));
  };
}
document.ondragover = (event) => (event.preventDefault(), document.body.classList.add("dragging"));
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const files = dropped(event.dataTransfer);
  act(async () => add(await files));
};
$("#batches").onchange = ({ target: { value } }) => value && act(() => openBatch(value));
$("#open").onclick = () => {
  const folder = prompt("The folder that `screen` wrote:");
  if (folder) act(async () => openBatch((await post("/batches", { folder })).key));
};
$("#worklist").onscroll = window.onresize = drawRows;
window.addEventListener("beforeprint", () => $("#sheet").childElementCount || !shown || $("#sheet").append(card(shown.eye, batch)));
window.addEventListener("afterprint", () => $("#sheet").replaceChildren());

const start = location.hash.slice(1) || document.body.dataset.opened;
act(async () => {
  await listBatches();
  if (start) await openBatch(start);
});
