"use strict";
// Sorts, filters and folds the tables. Without it, they show in full.
const ROWS_AT_FIRST = 15;

for (const box of document.querySelectorAll("[data-table]")) {
  const body = box.querySelector("tbody");
  const search = box.querySelector("input");
  const more = box.querySelector(".more");
  let isOpen = body.rows.length <= 2 * ROWS_AT_FIRST;

  const show = () => {
    const words = (search?.value ?? "").toLowerCase().split(/\s+/);
    let found = 0;
    for (const row of body.rows) {
      const text = row.textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
      found += !row.hidden;
      row.classList.toggle("folded", !isOpen && found > ROWS_AT_FIRST);
    }
    more.hidden = isOpen || found <= ROWS_AT_FIRST;
    more.textContent = `Show all ${found}`;
    if (search) box.querySelector("output").value = search.value ? `${found} of ${body.rows.length}` : "";
  };

  const sortBy = (heading) => {
    const cellOf = (row) => row.cells[heading.cellIndex];
    const isNumber = "key" in cellOf(body.rows[0]).dataset;
    const before = heading.getAttribute("aria-sort");
    const descends = before ? before === "ascending" : isNumber && heading.cellIndex > 0;
    const compare = isNumber
      ? (a, b) => cellOf(a).dataset.key - cellOf(b).dataset.key
      : (a, b) => cellOf(a).textContent.localeCompare(cellOf(b).textContent, "en", { numeric: true });
    body.append(...[...body.rows].sort((a, b) => (descends ? compare(b, a) : compare(a, b))));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    show();
  };

  for (const button of box.querySelectorAll("th button")) {
    button.addEventListener("click", () => sortBy(button.parentNode));
  }
  more.addEventListener("click", () => {
    isOpen = true;
    show();
  });
  if (search) {
    search.parentNode.hidden = false;
    search.addEventListener("input", show);
  }
  show();
}
