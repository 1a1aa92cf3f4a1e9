// One eye: its pictures, its measurements, and its finding in plain words.

const SVG = "http://www.w3.org/2000/svg";
const SIZE = 320;
const HANDLES = 12;
const MEASUREMENTS = {
  vcdr: "Vertical cup to disc",
  hcdr: "Horizontal cup to disc",
  area_ratio: "Cup to disc area",
  rim_narrowest: "Narrowest rim",
  rim_inferior: "Inferior rim",
  rim_superior: "Superior rim",
  rim_nasal: "Nasal rim",
  rim_temporal: "Temporal rim",
  vcdr_asymmetry: "Difference between eyes",
};

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function card(eye, batch) {
  const view = document.querySelector("#card").content.firstElementChild.cloneNode(true);
  const part = (selector) => view.querySelector(selector);
  const picture = (kind) => `/batches/${batch.key}/pictures/${eye.id}-${kind}`;
  part("h2").textContent = eye.eye ? `${eye.path}, ${eye.eye} eye` : eye.path;
  part(".finding").textContent = finding(eye, batch.threshold);
  part(".finding").classList.add(eye.action);
  part(".verdict").textContent =
    (eye.verdict ? `Grader's verdict: ${eye.verdict}.` : "Not yet reviewed.") +
    (eye.corrected ? " The measurements are from corrected outlines; the probability is not." : "");
  if (eye.id) part(".photo").src = picture("photo.jpg");
  else part(".photo").remove();
  if (!eye.outlines.disc) {
    part(".disc").remove();
    return view;
  }
  part(".close-up").src = picture("disc.jpg");
  part(".heat").src = picture("heat.png");
  for (const [name, points] of Object.entries(eye.outlines)) {
    part("svg").append(shape("polygon", { class: `${name}-outline`, points: points.join(" ") }));
  }
  for (const [key, title] of Object.entries(MEASUREMENTS)) {
    if (eye[key] === null) continue;
    const spread = { vcdr: eye.vcdr_uncertainty, rim_narrowest: eye.rim_uncertainty }[key];
    const value = eye[key].toFixed(2) + (spread ? ` ± ${spread.toFixed(2)}` : "");
    part("table").insertRow().append(element("th", title), element("td", value));
  }
  return view;
}

function finding(eye, threshold) {
  if (eye.status !== "ok") return `Retake: ${eye.reason}.`;
  const [action, side] = eye.action === "refer" ? ["Refer", "above"] : ["Routine", "below"];
  return `${action}: the chance of glaucoma is ${percent(eye.probability)}, ${side} the referral threshold of ${percent(threshold)}.`;
}

// Put handles on one outline. Dragging one pulls its neighbours along, so the curve stays smooth.
export function makeEditable(view, outlines, name, onChange) {
  const svg = view.querySelector("svg");
  const polygon = svg.querySelector(`.${name}-outline`);
  const count = outlines[name].length;
  const reach = count / HANDLES;
  let points = outlines[name];
  const handles = Array.from({ length: HANDLES }, (_, n) => [Math.floor(n * reach), shape("circle", { r: 4.5 })]);

  function draw() {
    polygon.setAttribute("points", points.join(" "));
    for (const [index, handle] of handles) {
      handle.setAttribute("cx", points[index][0]);
      handle.setAttribute("cy", points[index][1]);
    }
  }
  for (const [index, handle] of handles) {
    svg.append(handle);
    handle.onpointerdown = (down) => {
      const start = points;
      const zoom = SIZE / svg.getBoundingClientRect().width;
      handle.setPointerCapture(down.pointerId);
      handle.onpointermove = (move) => {
        const shift = [move.clientX - down.clientX, move.clientY - down.clientY];
        points = start.map((point, at) => {
          const distance = Math.min(Math.abs(at - index), count - Math.abs(at - index));
          const pull = move.shiftKey ? 1 : Math.exp(-((distance / reach / 1.2) ** 2));
          return point.map((value, axis) => Math.min(SIZE, Math.max(0, value + pull * zoom * shift[axis])));
        });
        draw();
      };
      handle.onpointerup = () => {
        handle.onpointermove = handle.onpointerup = null;
        if (points !== start) onChange({ ...outlines, [name]: points });
      };
    };
  }
  draw();
}

function shape(tag, attributes) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
