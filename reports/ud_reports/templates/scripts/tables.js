// Tables: making one like those of macros.html, keeping its key columns in view, and sorting it.

const MULTIPLES = { k: 1e3, M: 1e6 };

/** A cell's value, without its spread, rank and marks. */
const textOf = (cell) => cell.querySelector("bdi")?.textContent ?? "";

/** The number in a text such as "61.20", "25,096" or "83.5k", or else NaN. */
function numberOf(text) {
  const [, digits, multiple] = text.match(/^([-+]?\d[\d,]*(?:\.\d+)?)([kM%])?$/) ?? [];
  return digits ? Number(digits.replaceAll(",", "")) * (MULTIPLES[multiple] ?? 1) : NaN;
}

/**
 * A table like those that the page came with. A column has a `name`, and may have a `group` and
 * be `numeric` or a `picture`. A block is a list of rows. A cell is a text, a node, or an object
 * with a `text` and any of `spread`, `rank`, `marks`, `bold`, `href`, `onclick` and `style`.
 */
function table({ title, columns, blocks, notes = [], commands = [], signature = "", kind = "" }) {
  const style = (column) => (column.picture ? "picture" : column.numeric && "number");
  const heading = (column) =>
    make("th", { class: style(column) }, !column.picture && make("button", {}, column.name));
  const groups = spans(columns.slice(1).map(({ group }) => group ?? "")).map(([group, colspan]) =>
    make("th", { colspan, class: Boolean(group) && "group" }, make("span", {}, group)),
  );
  const row = (cells) =>
    make("tr", {}, cells.map((content, place) => cell(content, style(columns[place]))));
  const grid = make(
    "table",
    { class: kind },
    make(
      "thead",
      {},
      columns.some((column) => column.group) && make("tr", {}, make("th"), groups),
      make("tr", {}, columns.map(heading)),
    ),
    blocks.filter((rows) => rows.length).map((rows) => make("tbody", {}, rows.map(row))),
  );
  return addTools(
    make(
      "section",
      { class: "table", "data-keys": 1 },
      make("h3", {}, title),
      make("div", { class: "scroll" }, grid),
      notes.map((text) => note(text)),
      commands.length > 0 &&
        make("div", { class: "commands" }, make("pre", {}, commands.join("\n"))),
      signature && make("p", { class: "note signature" }, "Signature: ", make("code", {}, signature)),
    ),
  );
}

function cell(content, kind) {
  if (content instanceof Node) return make("td", { class: kind }, content);
  const { text, spread, rank, marks, bold, href, onclick, style, label } =
    typeof content === "object" ? content : { text: content };
  let shown = make("bdi", { class: bold && "best" }, text);
  if (href) shown = make("a", { href }, shown);
  if (onclick) shown = make("button", { class: "link", onclick, "aria-label": label }, shown);
  return make(
    "td",
    { class: kind, style, title: label },
    shown,
    spread && [" ", make("small", { class: "spread" }, spread)],
    rank && [" ", make("small", { class: "rank" }, rank)],
    marks && make("sup", {}, marks),
  );
}

/** [item, length] for each run of equal items. */
function spans(items) {
  const runs = [];
  for (const item of items) {
    if (runs.at(-1)?.[0] === item) runs.at(-1)[1] += 1;
    else runs.push([item, 1]);
  }
  return runs;
}

/** Give a table's section its sorting, its filters and its exports. */
function addTools(section) {
  const grid = section.querySelector("table");
  const [names, groups] = [...grid.tHead.rows].reverse();
  const above = [...(groups?.cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(cell));
  const columns = [...names.cells].map((heading, place) => ({
    heading,
    place,
    above: above[place],
    name: heading.textContent,
    group: above[place]?.textContent ?? "",
  }));
  for (const { heading, above } of columns) {
    if (heading.classList.contains("picture")) above?.classList.add("picture");
  }
  const sheet = { section, grid, columns, keys: Number(section.dataset.keys) };
  for (const column of columns) makeSortable(sheet, column);
  alignScores(grid);
  pinKeys(sheet);
  const tools = make("div", { class: "tools" }, filterMenus(sheet), exportMenu(sheet));
  section.querySelector(".scroll").before(tools);
  return section;
}

/** Leave room in every cell for the rank and the marks that any cell of its column has. */
function alignScores(grid) {
  const rows = rowsOf({ grid });
  for (const heading of [...grid.tHead.rows].at(-1).cells) {
    const cells = rows.map((row) => row.cells[heading.cellIndex]);
    const marks = cells.map((cell) => cell.querySelector("sup")?.textContent.length ?? 0);
    const most = Math.max(0, ...marks);
    if (most) for (const cell of [heading, ...cells]) cell.style.setProperty("--marks", most);
    if (!cells.some((cell) => cell.querySelector(".rank"))) continue;
    for (const cell of cells.filter((cell) => !cell.querySelector(".rank"))) {
      const value = cell.querySelector(".spread") ?? cell.querySelector("bdi");
      value?.after(" ", make("small", { class: "rank" }));
    }
  }
}

/** Keep the columns that name a row in view while the others scroll. */
function pinKeys({ grid, columns, keys }) {
  const box = grid.parentElement;
  for (const row of grid.rows) {
    [...row.cells].slice(0, keys).forEach((cell, place) => {
      cell.classList.add("key");
      cell.style.setProperty("--left", `var(--left-${place})`);
    });
  }
  const observer = new ResizeObserver(() => {
    let left = 0;
    for (const { heading, place } of columns.slice(0, keys)) {
      box.style.setProperty(`--left-${place}`, `${left}px`);
      left += heading.getBoundingClientRect().width;
    }
    box.style.setProperty("--pinned", `${left}px`);
  });
  for (const { heading } of columns.slice(0, keys)) observer.observe(heading);
  box.addEventListener("scroll", () => box.classList.toggle("scrolled", box.scrollLeft > 0));
}

/** A column whose cells are all the same offers no sorting. */
function makeSortable(sheet, column) {
  const button = column.heading.querySelector("button");
  if (!button) return;
  const texts = rowsOf(sheet).map((row) => textOf(row.cells[column.place]));
  const numeric = column.heading.classList.contains("number");
  button.disabled = unique(numeric ? texts.map(numberOf) : texts).length < 2;
  button.addEventListener("click", () => sort(sheet, column));
}

/** Blocks that only gather the rows of each treebank become one, so that all rows sort together. */
function mergeTreebankBlocks(sheet) {
  const [first, ...others] = sheet.grid.tBodies;
  const isOfOneTreebank = (body) => {
    const names = unique([...body.rows].map((row) => textOf(row.cells[0])));
    return names.length === 1 && !isAverage(names[0]);
  };
  if (sheet.keys < 2 || ![first, ...others].every(isOfOneTreebank)) return;
  for (const body of others) {
    first.append(...body.rows);
    body.remove();
  }
}

const rowsOf = (sheet) => [...sheet.grid.tBodies].flatMap((body) => [...body.rows]);

/** Each block of rows is sorted on its own, so averages stay apart from the treebanks. */
function sort(sheet, { heading, place }) {
  const text = (row) => textOf(row.cells[place]);
  const number = (row) => numberOf(text(row));
  const numeric =
    heading.classList.contains("number") ||
    rowsOf(sheet).every((row) => !text(row) || !Number.isNaN(number(row)));
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of sheet.columns) other.heading.removeAttribute("aria-sort");
  heading.ariaSort = descending ? "descending" : "ascending";
  const order = (a, b) =>
    numeric ? number(a) - number(b) : text(a).localeCompare(text(b), "en", { numeric: true });
  const blank = (row) => (numeric ? Number.isNaN(number(row)) : text(row) === "");
  mergeTreebankBlocks(sheet);
  for (const body of sheet.grid.tBodies) {
    const rows = [...body.rows];
    rows.sort((a, b) => blank(a) - blank(b) || (descending ? order(b, a) : order(a, b)) || 0);
    body.append(...rows);
  }
}

