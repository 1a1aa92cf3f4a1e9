// Talking to the server. Every request says who grades, and which list the page shows.

import { grader, isBlind, state } from "./state.js";

export const inBatch = (path) => `/batches/${state.batch.key}/${path}`;

export async function get(path, query = {}) {
  return (await request(path, query)).json();
}

export async function post(path, body = {}, query = {}) {
  const headers = { "X-Review-Token": document.body.dataset.token };
  const content = body instanceof Blob ? body : JSON.stringify(body);
  return (await request(path, query, { method: "POST", headers, body: content })).json();
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function request(path, query, options) {
  const who = { grader: grader(), blind: isBlind(), version: state.batch?.version ?? "" };
  const response = await fetch(`${path}?${new URLSearchParams({ ...who, ...query })}`, options).catch(() => {
    throw new Error("The server does not answer. Is `glaucoma serve` still running?");
  });
  if (response.ok) return response;
  if (response.status === 409) document.dispatchEvent(new Event("screenedagain"));
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}
