// What all parts of the page share.

export const $ = (selector) => document.querySelector(selector);

export const state = {
  batch: null, // as the server describes it, with the `version` and `count` of its list
  patients: [],
  patient: null, // the one on screen
  photograph: null, // the one that a verdict would be for
};

export const grader = () => $("#grader").value.trim();
export const isBlind = () => $("#blind").checked;
export const isOn = (key) => $(`[data-key="${key}"]`).getAttribute("aria-pressed") === "true";

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}
