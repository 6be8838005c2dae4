"use strict";

function sortBy(table, heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  rows.sort(([a], [b]) => (a === "" || b === "" ? (a === "") - (b === "") : direction * compare(a, b)));
  table.tBodies[0].append(...rows.map(([, row]) => row));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
}

function enhanceTables(root) {
  for (const table of root.querySelectorAll("table")) {
    for (const heading of table.tHead.rows[0].cells) {
      const button = element("button", { textContent: heading.textContent, onclick: () => sortBy(table, heading) });
      heading.replaceChildren(button);
    }
    if (table.tBodies[0].rows.length > 4) {
      const filter = element("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
      filter.oninput = () => {
        const words = filter.value.toLowerCase().split(/\s+/);
        for (const row of table.tBodies[0].rows) {
          const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
          row.hidden = !words.every((word) => text.includes(word));
        }
      };
      table.parentElement.before(filter);
    }
  }
}
