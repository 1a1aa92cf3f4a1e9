// Sending files to be screened, into the open batch or a new one.

import { inBatch, post } from "./api.js";
import { openBatch, reopen, settled } from "./batch.js";
import { isTable, withoutOutputs } from "./files.js";
import { mended, warn } from "./messages.js";
import { $, state } from "./state.js";

const AT_ONCE = 3;
const NAMES_SHOWN = 20;

export async function add(all, { ask = false } = {}) {
  await settled();
  if (!$("#progress").hidden) throw new Error("Wait until these files are screened, and then add the others.");
  const files = withoutOutputs(all);
  if (!files.length) throw new Error("There are no photographs there, other than this program's own output.");
  if (files.filter(isTable).length > 1) throw new Error("Add one patient table at a time.");
  const { batch } = state;
  const where = ask && batch?.isScreened ? await askWhere(files.length) : batch ? "add" : "new";
  if (!where) return;
  await busy(async () => {
    const key = where === "new" ? await startBatch(files) : batch.key;
    await send(files, key);
    await join(key);
  });
}

export const addWaiting = () => busy(() => join(state.batch.key));

export async function discardWaiting() {
  const { key } = state.batch;
  await post(inBatch("discard"));
  mended("joining");
  await reopen(key);
}

async function startBatch(files) {
  const [folder, below] = files[0].name.split("/");
  const key = post("/batches", { name: below ? folder : "" }).then((made) => made.key);
  await openBatch(key);
  return key;
}

async function busy(work) {
  $("#progress").hidden = false;
  $("#waiting").hidden = true;
  window.onbeforeunload = (event) => event.preventDefault();
  try {
    await work();
  } finally {
    $("#progress").hidden = true;
    window.onbeforeunload = null;
  }
}

function askWhere(count) {
  const dialog = $("#where");
  dialog.querySelector("p").textContent = `Where do these ${count} file(s) belong? "${state.batch.name}" is open.`;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

async function send(files, key) {
  const limit = Number(document.body.dataset.maxBytes);
  const [queue, leftOut] = [files.values(), []];
  let done = 0;
  const report = () => {
    Object.assign($("progress"), { value: done, max: files.length });
    $("#progress span").textContent = `Screened ${done} of ${files.length}`;
  };
  async function sendSome() {
    for (const one of queue) {
      const { name, file } = one;
      try {
        if (file.size > limit) throw new Error(`over ${limit / 1e6} MB`);
        const { kept } = await post(`/batches/${key}/${isTable(one) ? "table" : "files"}`, file, { name });
        if (!kept && !file.name.startsWith(".")) throw new Error("not a photograph");
      } catch (error) {
        leftOut.push(`${name} (${error.message})`);
      }
      done += 1;
      report();
    }
  }
  report();
  await Promise.all(Array.from({ length: AT_ONCE }, sendSome));
  if (leftOut.length) warn(`${leftOut.length} file(s) were left out: ${leftOut.slice(0, NAMES_SHOWN).join(", ")}`);
}

async function join(key) {
  $("#progress span").textContent = "Pairing eyes and writing the lists";
  const options = Object.fromEntries([...new FormData($("#waiting"))].filter(([, value]) => value));
  try {
    for (const note of (await post(`/batches/${key}/finish`, options)).notes) warn(note);
    mended("joining");
  } catch (error) {
    warn(`Nothing was added. ${error.message}`, "joining");
    $("#waiting details").open = true;
  }
  $("#progress").hidden = true;
  await reopen(key);
}
