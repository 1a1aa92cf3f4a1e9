// Sending dropped files and folders to be screened.

import { post } from "./api.js";

const AT_ONCE = 3;

export function picked(input) {
  return [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
}

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(walk))).flat() : picked(transfer);
}

async function walk(entry) {
  if (entry.isFile) {
    return [{ name: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  }
  const reader = entry.createReader();
  const found = [];
  // A reader hands over a folder's entries a hundred at a time.
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(some.map(walk))).flat());
  }
  return found;
}

// Resolves to the new batch's key, and a line for each file that has no row in it.
export async function screen(files, onProgress) {
  const { key } = await post("/batches");
  const limit = Number(document.body.dataset.maxBytes);
  const waiting = files.values();
  const leftOut = [];
  let done = 0;
  async function send() {
    for (const { name, file } of waiting) {
      try {
        if (file.size > limit) throw new Error(`over ${limit / 1e6} MB`);
        const { kept } = await post(`/batches/${key}/files?name=${encodeURIComponent(name)}`, file);
        if (!kept && !file.name.startsWith(".")) throw new Error("not a photograph");
      } catch (error) {
        leftOut.push(`${name} (${error.message})`);
      }
      onProgress(++done);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, send));
  if (leftOut.length < files.length) await post(`/batches/${key}/finish`);
  return { key: leftOut.length < files.length ? key : null, leftOut };
}
