// Filters by group, language, system and metric. They hold for every table that offers the choice,
// and so outlast a change of table or metric.

const TREEBANKS = new Map(
  KNOWN.treebanks.map(([code, group, language]) => [code, { treebank: code, group, language }]),
);
const GROUPS = new Set(["all", ...KNOWN.treebanks.map(([, group]) => group)]);
const CHOSEN = { group: new Set(), language: new Set(), system: new Set(), metric: new Set() };
/** The function that applies the filters to a table, by the table's section. */
const FILTERERS = new WeakMap();

/** What a name stands for. An average, such as "big (16/61)", is of no one language. */
function facetsOf(name) {
  if (KNOWN.systems.includes(name)) return { system: name };
  if (TREEBANKS.has(name)) return TREEBANKS.get(name);
  const group = name.match(/^(.+) \(\d+(?:\/\d+)?\)$/)?.[1];
  if (GROUPS.has(group)) return { group, language: null, average: true };
  if (/^(average|mean) of \d+$/.test(name)) return { group: "all", language: null, average: true };
  return {};
}

const isAverage = (name) => Boolean(facetsOf(name).average);

const hasText = ({ place }, rows) => rows.some((row) => textOf(row.cells[place]));

function filterEveryTable() {
  for (const section of document.querySelectorAll("section.table")) FILTERERS.get(section)();
}

function clearFilters() {
  for (const values of Object.values(CHOSEN)) values.clear();
  filterEveryTable();
}

/**
 * A menu for each facet that the rows or columns differ in. The sheet gains `lines`, which are its
 * rows and columns with their facets, and `filters()`, which gives [facet, values] for each in use.
 */
function filterMenus(sheet) {
  const keys = sheet.columns.slice(0, sheet.keys);
  const named = sheet.columns.filter(({ name }) => name === "system" || name === "metric");
  const rows = rowsOf(sheet).map((row) => ({
    element: row,
    facets: Object.assign(
      {},
      ...keys.map((key) => facetsOf(textOf(row.cells[key.place]))),
      ...named.map(({ name, place }) => ({ [name]: textOf(row.cells[place]) })),
    ),
  }));
  const columns = sheet.columns.slice(sheet.keys).map((column) => ({
    element: column.heading,
    column,
    // A published system may have the name of an imported one, but has no place in the menu.
    facets: column.group.startsWith("published")
      ? {}
      : { ...facetsOf(column.group), ...facetsOf(column.name) },
  }));
  sheet.lines = [...rows, ...columns];
  const valuesOf = (facet) =>
    unique(sheet.lines.map(({ facets }) => facets[facet])).filter(
      (value) => value && !(facet === "group" && value === "all"),
    );
  const offered = Object.keys(CHOSEN)
    .map((facet) => [facet, valuesOf(facet)])
    .filter(([, options]) => options.length > 1);
  sheet.filters = () =>
    offered
      .map(([facet, options]) => [facet, options.filter((value) => CHOSEN[facet].has(value))])
      .filter(([, values]) => values.length);

  const menus = offered.map(([facet, options]) => filterMenu(facet, options));
  const clear = make("button", { onclick: clearFilters }, "Clear filters");
  const empty = make("p", { class: "empty", role: "alert" }, "No row matches all of these filters.");
  sheet.grid.parentElement.after(empty);
  const smallPrint = sheet.section.querySelector(".commands, .signature");
  sheet.section.insertBefore(groupNote(valuesOf("group")), smallPrint);

  function apply() {
    const filters = sheet.filters();
    const passes = (facets) =>
      filters.every(([facet, values]) => !(facet in facets) || values.includes(facets[facet]));
    for (const { element, facets } of rows) element.hidden = !passes(facets);
    const left = rowsOf(sheet).filter((row) => !row.hidden);
    for (const { column, facets } of columns) {
      const isPicture = column.heading.classList.contains("picture");
      const isEmptied = filters.length > 0 && !isPicture && !hasText(column, left);
      showColumn(sheet, column, passes(facets) && !isEmptied);
    }
    clear.hidden = !filters.length;
    empty.hidden = !filters.length || left.length > 0;
    sheet.grid.hidden = !empty.hidden;
    for (const { update } of menus) update();
  }
  FILTERERS.set(sheet.section, apply);
  apply();
  return [menus.map(({ element }) => element), clear];
}

/** What the names of these groups mean: "big" does not say that a treebank is large. */
function groupNote(groups) {
  const meanings = KNOWN.groups.filter(([group]) => groups.includes(group));
  const text = meanings.map(([group, meaning]) => `“${group}”: ${meaning}.`).join(" ");
  return make("p", { class: "note groups", hidden: !text }, text);
}

function showColumn(sheet, column, shown) {
  if (column.heading.hidden !== shown) return;
  for (const cell of [column.heading, ...rowsOf(sheet).map((row) => row.cells[column.place])]) {
    cell.hidden = !shown;
  }
  if (column.above) {
    const under = sheet.columns.filter(
      (other) => other.above === column.above && !other.heading.hidden,
    );
    Object.assign(column.above, { colSpan: under.length, hidden: !under.length });
  }
}

/** Boxes to tick. With none ticked, everything passes. `update` makes them show `CHOSEN`. */
function filterMenu(facet, options) {
  const chosen = CHOSEN[facet];
  const count = make("span");
  const boxes = options
    .toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((value) => make("input", { type: "checkbox", value, onchange: tick }));
  function tick({ target }) {
    if (target.checked) chosen.add(target.value);
    else chosen.delete(target.value);
    filterEveryTable();
  }
  function showAll() {
    chosen.clear();
    filterEveryTable();
  }
  function update() {
    for (const box of boxes) box.checked = chosen.has(box.value);
    const ticked = boxes.filter((box) => box.checked).length;
    count.textContent = ticked ? ` (${ticked})` : "";
  }
  const element = menu(
    [facet[0].toUpperCase() + facet.slice(1), count],
    make("button", { onclick: showAll }, "Show all"),
    boxes.map((box) => make("label", {}, box, make("bdi", {}, box.value))),
  );
  return { element, update };
}
