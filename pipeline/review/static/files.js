// From a drop or a picker to a list of { name, file }.

const MARKER = ".glaucoma-output";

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

// Leave out what this program wrote, as `screen` does: its pictures are no new eyes.
export function withoutOutputs(files) {
  const foldersOf = (marker) => files.filter(({ file }) => file.name === marker).map(({ name }) => name.slice(0, -marker.length));
  const [marked, screenings] = [foldersOf(MARKER), new Set(foldersOf("screening.json"))];
  const isPaperwork = ({ name, file }) => screenings.has(name.slice(0, -file.name.length)) && /\.(csv|xlsx|json|html)$/.test(name);
  return files.filter((one) => !marked.some((folder) => one.name.startsWith(folder)) && !isPaperwork(one));
}

// A table inside a folder may be anything, so only one that comes by itself is of patients.
export const isTable = ({ name }) => /^[^/]*\.(csv|tsv|xlsx?)$/i.test(name);
