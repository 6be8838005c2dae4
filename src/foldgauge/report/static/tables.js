"use strict";

// A table is printed in parts that are no wider than this on the screen. Print's smaller type fits them on A4.
const PRINTED_WIDTH = 850;

function sortBy(table, heading) {
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.dataset.best === "highest";
  const direction = isDescending ? -1 : 1;
  const collator = new Intl.Collator("en", { numeric: true });
  const number = (text) => (text.startsWith("<") ? 0 : parseFloat(text)); // A p-value may read "< 0.001".
  const compare = heading.classList.contains("number") ? (a, b) => number(a) - number(b) : collator.compare;
  const rows = [...table.tBodies[0].rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  rows.sort(([a], [b]) => (a === "" || b === "" ? (a === "") - (b === "") : direction * compare(a, b)));
  table.tBodies[0].append(...rows.map(([, row]) => row));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = isDescending ? "descending" : "ascending";
}

function enhanceTables(root) {
  for (const table of root.querySelectorAll(".table > table")) {
    // Touch and the keyboard bring up no title, so a line under the table repeats it.
    const meaning = element("p", { className: "note meaning", ariaLive: "polite" });
    table.parentElement.after(meaning);
    for (const heading of table.tHead.rows[0].cells) {
      const explain = () => (meaning.textContent = heading.title && `${heading.textContent}. ${heading.title}`);
      const button = element("button", { textContent: heading.textContent, onfocus: explain });
      button.onclick = () => (explain(), sortBy(table, heading));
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

// Share out a table's columns among parts that fit the paper. Each part repeats the columns up to the name.
function printedParts(table) {
  const headings = [...table.tHead.rows[0].cells];
  const repeated = headings.slice(0, 1 + Math.max(0, headings.findIndex((cell) => cell.matches(".name"))));
  const width = (cells) => cells.reduce((sum, cell) => sum + cell.offsetWidth, 0);
  const parts = [[...repeated]];
  for (const heading of headings.slice(repeated.length)) {
    const last = parts.at(-1);
    if (last.length > repeated.length && width([...last, heading]) > PRINTED_WIDTH) parts.push([...repeated]);
    parts.at(-1).push(heading);
  }
  return parts.map((part) => part.map((heading) => heading.cellIndex));
}

function copyColumns(table, columns) {
  const copy = element("table");
  for (const row of table.rows) {
    const section = row.rowIndex ? (copy.tBodies[0] ?? copy.createTBody()) : copy.createTHead();
    const cells = columns.map((column) => row.cells[column].cloneNode(true));
    if (!row.hidden) section.appendChild(element("tr")).append(...cells);
  }
  return copy;
}

addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
  const tables = [...document.querySelectorAll(".table > table")].map((table) => [table, printedParts(table)]);
  for (const [table, parts] of tables.filter(([, parts]) => parts.length > 1)) {
    const printed = element("div", { className: "printed" });
    printed.append(...parts.map((columns) => copyColumns(table, columns)));
    table.parentElement.after(printed);
  }
  const restore = () => {
    for (const details of closed) details.open = false;
    for (const printed of document.querySelectorAll(".printed")) printed.remove();
  };
  addEventListener("afterprint", restore, { once: true });
});
