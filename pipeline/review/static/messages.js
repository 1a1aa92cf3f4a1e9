// A status gives way to the next one. A problem stays until it is dismissed or mended.

import { $, element } from "./state.js";

const problems = new Map();

export function say(text) {
  Object.assign($("#status"), { textContent: text, title: text });
}

export function warn(text, subject = text) {
  mended(subject);
  const dismiss = Object.assign(element("button", "Dismiss"), { onclick: () => mended(subject) });
  const line = element("p");
  line.append(element("span", text), dismiss);
  problems.set(subject, line);
  $("#problems").append(line);
}

export function mended(subject) {
  problems.get(subject)?.remove();
  problems.delete(subject);
}

// Wrap a handler, so that its failure is shown.
export function reported(handler) {
  return async (...values) => {
    try {
      await handler(...values);
    } catch (error) {
      if (error.status !== 409) warn(error.message); // that one loads the list anew
    }
  };
}
