// The gallery's search and filter. PATIENTS has [page, filters passed, text] for all pages.

const controls = document.querySelector("#controls");
const { page, first } = document.querySelector("#patients").dataset;
const boxes = document.querySelectorAll(".patient");

function filter() {
  const [find, show] = [controls.elements.find.value, controls.elements.show.value];
  const words = find.toLowerCase().split(/\s+/);
  const fits = ([, filters, text]) =>
    (!show || filters.includes(show)) && words.every((word) => text.toLowerCase().includes(word));
  boxes.forEach((box, n) => (box.hidden = !fits(PATIENTS[Number(first) + n])));
  for (const section of document.querySelectorAll("#patients section")) {
    section.hidden = !section.querySelector(".patient:not([hidden])");
  }

  const found = Map.groupBy(PATIENTS.filter(fits), ([name]) => name);
  const line = document.querySelector("#found");
  line.hidden = !find && !show;
  line.textContent = `${found.get(page)?.length ?? 0} patient(s) on this page.`;
  for (const [name, patients] of found) {
    if (name === page) continue;
    const link = document.createElement("a");
    link.href = `${name}?${new URLSearchParams({ find, show })}`;
    link.textContent = `${patients.length} on page ${name.match(/\d+/) ?? 1}`;
    line.append(" ", link);
  }
}

const asked = new URLSearchParams(location.search);
for (const name of ["find", "show"]) controls.elements[name].value = asked.get(name) ?? "";
controls.oninput = filter;
controls.onsubmit = (event) => event.preventDefault();
filter();

// A lazy picture that was never scrolled to would print blank.
window.onbeforeprint = () => {
  for (const image of document.querySelectorAll("img:not(.heat)")) image.loading = "eager";
};
