// Each block of rows is sorted on its own, so averages stay under the treebanks.
for (const button of document.querySelectorAll("table.sortable th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const numeric = heading.classList.contains("number");
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.ariaSort = descending ? "descending" : "ascending";
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => parseFloat(text(row));
    const order = (a, b) => (numeric ? number(a) - number(b) : text(a).localeCompare(text(b)));
    const blank = (row) => (numeric ? Number.isNaN(number(row)) : text(row) === "");
    for (const body of heading.closest("table").tBodies) {
      const rows = [...body.rows];
      rows.sort((a, b) => blank(a) - blank(b) || (descending ? order(b, a) : order(a, b)) || 0);
      body.append(...rows);
    }
  });
}
