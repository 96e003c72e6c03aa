// Sorting and filtering. They work on the markup of macros.html, which `table` also makes.

/** The `treebanks` ([code, group, language]) and `systems` that a heading or a row may name. */
const KNOWN = stored("known");
const TREEBANKS = new Map(
  KNOWN.treebanks.map(([code, group, language]) => [code, { group, language }]),
);
const GROUPS = new Set(["all", ...KNOWN.treebanks.map(([, group]) => group)]);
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
 * with a `text` and any of `spread`, `marks`, `href`, `onclick` and `style`.
 */
function table({ title, columns, blocks, notes = [], signature = "", kind = "" }) {
  const style = (column) => (column.picture ? "picture" : column.numeric && "number");
  const heading = (column) =>
    make("th", { class: style(column) }, !column.picture && make("button", {}, column.name));
  const groups = spans(columns.map((column) => column.group ?? "")).map(([group, colspan]) =>
    make("th", { colspan, class: Boolean(group) && "group" }, group),
  );
  const row = (cells) =>
    make("tr", {}, cells.map((content, place) => cell(content, style(columns[place]))));
  const grid = make(
    "table",
    { class: kind },
    make(
      "thead",
      {},
      columns.some((column) => column.group) && make("tr", {}, groups),
      make("tr", {}, columns.map(heading)),
    ),
    blocks.filter((rows) => rows.length).map((rows) => make("tbody", {}, rows.map(row))),
  );
  return equip(
    make(
      "section",
      { class: "table", "data-keys": 1 },
      make("h3", {}, title),
      make("div", { class: "scroll" }, grid),
      notes.map((text) => note(text)),
      signature && note("Signature: ", make("code", {}, signature)),
    ),
  );
}

function cell(content, kind) {
  if (content instanceof Node) return make("td", { class: kind }, content);
  const { text, spread, marks, href, onclick, style, label } =
    typeof content === "object" ? content : { text: content };
  let shown = make("bdi", {}, text);
  if (href) shown = make("a", { href }, shown);
  if (onclick) shown = make("button", { class: "link", onclick, "aria-label": label }, shown);
  return make(
    "td",
    { class: kind, style, title: label },
    shown,
    spread && [" ", make("small", { class: "spread" }, spread)],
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
function equip(section) {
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
  const sheet = { section, grid, columns, keys: Number(section.dataset.keys), filtered: "" };
  for (const column of columns) {
    column.heading.querySelector("button")?.addEventListener("click", () => sort(sheet, column));
  }
  const tools = make("div", { class: "tools" }, filters(sheet), exportMenu(sheet));
  section.querySelector(".scroll").before(tools);
  return section;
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
  for (const body of sheet.grid.tBodies) {
    const rows = [...body.rows];
    rows.sort((a, b) => blank(a) - blank(b) || (descending ? order(b, a) : order(a, b)) || 0);
    body.append(...rows);
  }
}

/** What a name stands for. An average, such as "big (16/61)", is of no one language. */
function facetsOf(name) {
  if (KNOWN.systems.includes(name)) return { system: name };
  if (TREEBANKS.has(name)) return TREEBANKS.get(name);
  const group = name.match(/^(.+) \(\d+(?:\/\d+)?\)$/)?.[1];
  if (GROUPS.has(group)) return { group, language: null };
  return /^(average|mean) of \d+$/.test(name) ? { group: "all", language: null } : {};
}

/** A menu for each of group, language, system and metric that the rows or columns differ in. */
function filters(sheet) {
  const keys = sheet.columns.slice(0, sheet.keys);
  const named = sheet.columns.filter(({ name }) => name === "system" || name === "metric");
  const rows = rowsOf(sheet).map((row) => ({
    row,
    facets: Object.assign(
      {},
      ...keys.map((key) => facetsOf(textOf(row.cells[key.place]))),
      ...named.map(({ name, place }) => ({ [name]: textOf(row.cells[place]) })),
    ),
  }));
  const columns = sheet.columns.slice(sheet.keys).map((column) => ({
    column,
    facets: { ...facetsOf(column.group), ...facetsOf(column.name) },
  }));
  const chosen = { group: new Set(), language: new Set(), system: new Set(), metric: new Set() };
  const active = () => Object.entries(chosen).filter(([, values]) => values.size);
  const passes = (facets) =>
    active().every(([facet, values]) => !(facet in facets) || values.has(facets[facet]));

  function apply() {
    for (const { row, facets } of rows) row.hidden = !passes(facets);
    for (const { column, facets } of columns) showColumn(sheet, column, passes(facets));
    const words = active().map(([facet, values]) => `${facet} ${[...values].join(", ")}`);
    sheet.filtered = words.join("; ");
  }

  return Object.entries(chosen).map(([facet, values]) => {
    const found = unique([...rows, ...columns].map(({ facets }) => facets[facet]));
    const options = found.filter((value) => value && !(facet === "group" && value === "all"));
    options.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    return options.length > 1 && filterMenu(facet, options, values, apply);
  });
}

function showColumn(sheet, column, shown) {
  if (column.heading.hidden !== shown) return;
  for (const cell of [column.heading, ...rowsOf(sheet).map((row) => row.cells[column.place])]) {
    cell.hidden = !shown;
  }
  if (column.above) {
    const under = sheet.columns.filter((other) => other.above === column.above && !other.heading.hidden);
    Object.assign(column.above, { colSpan: under.length, hidden: !under.length });
  }
}

/** Boxes to tick, which fill `chosen`. With none ticked, everything passes. */
function filterMenu(facet, options, chosen, changed) {
  const count = make("span");
  const boxes = options.map((value) => make("input", { type: "checkbox", value, onchange: read }));
  function read() {
    chosen.clear();
    for (const box of boxes) if (box.checked) chosen.add(box.value);
    count.textContent = chosen.size ? ` (${chosen.size})` : "";
    changed();
  }
  function clear() {
    for (const box of boxes) box.checked = false;
    read();
  }
  return menu(
    [facet[0].toUpperCase() + facet.slice(1), count],
    make("button", { onclick: clear }, "Show all"),
    boxes.map((box) => make("label", {}, box, make("bdi", {}, box.value))),
  );
}

const menu = (title, ...items) =>
  make("details", { class: "menu" }, make("summary", {}, title), make("div", {}, items));

document.addEventListener("click", (event) => {
  for (const open of document.querySelectorAll(".menu[open]")) {
    open.open = open.contains(event.target);
  }
});
