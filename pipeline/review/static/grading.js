// Verdicts and outlines. Each is for the photograph that was on screen at the key, or is refused.

import { inBatch, post } from "./api.js";
import { catchUp } from "./batch.js";
import { bringIntoView, isSeen, refresh, show } from "./desk.js";
import { mended, say, warn } from "./messages.js";
import { grader, state } from "./state.js";
import { AGREEING, draw, neighbour, nextUngraded } from "./worklist.js";

export const TOO_EARLY = "That key came before the eye had shown, so it did nothing.";

const undoable = [];
let saves = Promise.resolve(); // they reach the server in the order in which they were made
let isGrading = false;
let lastOfAll = null; // the photograph that stayed on screen because nothing was left to grade

export const forgetUndoing = () => (undoable.length = 0);
export const allowChange = () => (lastOfAll = null);
export const agree = () => grade(AGREEING[state.photograph?.action]);

export async function grade(verdict) {
  const { patient, photograph } = state;
  if (!photograph || isGrading || !isSeen()) return say(TOO_EARLY);
  if (!photograph.id) {
    say("That file has no picture to grade. It stays a retake.");
    return show(nextUngraded() ?? neighbour(1) ?? [patient, photograph]);
  }
  if (verdict && photograph === lastOfAll) return say("Nothing is left to grade here. To change this verdict, clear it first.");
  if (!bringIntoView()) return say("This is the eye that the keys are about. Press again to grade it.");
  const before = photograph.mine;
  const reverse = (answer) => answer.mine !== before && { verdict: before };
  isGrading = true;
  const answer = await save(patient, photograph, "verdict", { verdict }, reverse).finally(() => (isGrading = false));
  if (!answer) return;
  const said = verdict ? `${verdict}. The model said ${photograph.action}.` : "no verdict of yours.";
  say(`Saved for ${describe(patient, photograph)}: ${said}`);

  if (photograph === state.photograph) {
    const next = verdict && nextUngraded();
    lastOfAll = verdict && !next ? photograph : null;
    if (next) await show(next);
  }
  await catchUp();
}

export async function correct(outlines, done = () => {}) {
  const { patient, photograph } = state;
  const answer = await save(patient, photograph, "outlines", outlines, ({ previous }) => previous).finally(done);
  if (!answer) return refresh();
  say(`Saved the outlines of ${describe(patient, photograph)}.`);
  await catchUp();
}

export async function undo() {
  await saves;
  const last = undoable.pop();
  if (!last) return say("There is nothing to undo.");
  const { patient, photograph, kind, body } = last;
  if (!(await save(patient, photograph, kind, body))) return undoable.push(last);
  say(`Took back the last change to the ${kind} of ${describe(patient, photograph)}.`);
  allowChange();
  await show([patient, photograph]);
  await catchUp();
}

// Resolves to the server's answer or, once the failure is on show, to nothing.
// `reverse` turns that answer into the body that would undo the change.
function save(patient, photograph, kind, body, reverse = () => null) {
  const [subject, path] = [`${kind} ${photograph.id}`, inBatch(`photographs/${photograph.id}/${kind}`)];
  const [who, problem] = [grader(), grader() ? subject : "name"];
  saves = saves.then(async () => {
    try {
      const answer = await post(path, body, { grader: who });
      [subject, "name"].forEach(mended);
      if (kind === "verdict") takeVerdicts(photograph.id, answer);
      if (reverse(answer)) undoable.push({ patient, photograph, kind, body: reverse(answer) });
      return answer;
    } catch (error) {
      warn(`Nothing was saved for the ${kind} of ${describe(patient, photograph)}. ${error.message}`, problem);
      say("");
    }
  });
  return saves;
}

// Rows that hold the very same file share their verdicts.
function takeVerdicts(id, verdicts) {
  for (const { photographs } of state.patients) {
    for (const one of photographs) if (one.id === id) Object.assign(one, verdicts);
  }
  draw();
}

function describe(patient, { eye, visit }) {
  return [patient.label, eye && `${eye} eye`, visit && `visit ${visit}`].filter(Boolean).join(", ");
}
