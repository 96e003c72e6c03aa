// A table as it is now shown, filtered and sorted, as CSV or LaTeX.

/** What fits a page of a paper. A larger table becomes several. */
const LATEX_ROWS = 42;
const LATEX_COLUMNS = 8;

function exportMenu(sheet) {
  const status = make("span", { class: "note", role: "status" });
  const copy = (format, text) =>
    Promise.resolve()
      .then(() => navigator.clipboard.writeText(text))
      .then(() => `Copied as ${format}.`, () => "This browser would not copy it. Save it instead.")
      .then((outcome) => (status.textContent = outcome));
  const buttons = [
    ["CSV", "csv", toCsv],
    ["LaTeX", "tex", toLatex],
  ].map(([format, suffix, write]) => [
    make("button", { onclick: () => copy(format, write(shown(sheet))) }, `Copy ${format}`),
    make("button", { onclick: () => save(shown(sheet), suffix, write) }, `Save ${format}`),
  ]);
  return [menu("Export", buttons), status];
}

function save(content, suffix, write) {
  const stem = content.title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60);
  const href = URL.createObjectURL(new Blob([write(content)], { type: "text/plain" }));
  make("a", { href, download: `${stem}.${suffix}` }).click();
  URL.revokeObjectURL(href);
}

/** The visible part of a table, as plain data. */
function shown(sheet) {
  const columns = sheet.columns
    .filter(({ heading }) => !heading.hidden && !heading.classList.contains("picture"))
    .map((column) => ({ ...column, numeric: column.heading.classList.contains("number") }));
  const part = (cell, selector) => cell.querySelector(selector)?.textContent ?? "";
  const read = (cell) => ({
    text: textOf(cell),
    spread: part(cell, ".spread").replace("±", ""),
    rank: part(cell, ".rank").replace(/[()]/g, ""),
    marks: part(cell, "sup"),
    best: Boolean(cell.querySelector(".best")),
  });
  const rows = rowsOf(sheet)
    .filter((row) => !row.hidden)
    .map((row) => ({
      block: row.parentElement,
      cells: columns.map(({ place }) => read(row.cells[place])),
    }));
  const notes = [...sheet.section.querySelectorAll(":scope > :is(.note, pre)")];
  const filter = `Only ${sheet.filtered}. Ranks, marks and averages are those of the whole table.`;
  return {
    title: sheet.section.querySelector("h3").textContent,
    keys: sheet.keys,
    columns,
    rows,
    notes: [...(sheet.filtered ? [filter] : []), ...notes.map((note) => note.textContent)],
  };
}

/** A column is followed by "NAME sd", "NAME rank" or "NAME marks" if it has any. */
function toCsv({ columns, rows, notes }) {
  const fields = columns.flatMap(({ group, name }, place) =>
    Object.entries({ text: "", spread: " sd", rank: " rank", marks: " marks" })
      .map(([part, suffix]) => [
        `${group} ${name}`.trim() + suffix,
        ...rows.map(({ cells }) => cells[place][part]),
      ])
      .filter((field, part) => part === 0 || field.slice(1).some(Boolean)),
  );
  if (notes.length) fields.push(["notes", notes.join(" ")]);
  return fields[0]
    .map((_, line) => fields.map((field) => csvCell(field[line] ?? "")).join(",") + "\n")
    .join("");
}

function csvCell(text) {
  // A spreadsheet would read this text as a formula.
  if (/^\s*[=+\-@]/.test(text) && Number.isNaN(numberOf(text))) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function toLatex({ title, keys, columns, rows, notes }) {
  const chunks = (items, size) =>
    Array.from({ length: Math.ceil(items.length / size) || 1 }, (_, number) =>
      items.slice(number * size, (number + 1) * size),
    );
  const places = [...columns.keys()];
  const parts = chunks(places.slice(keys), LATEX_COLUMNS).flatMap((panel) =>
    chunks(rows, LATEX_ROWS).map((page) => [[...places.slice(0, keys), ...panel], page]),
  );
  const floats = parts.map(([panel, page], number) => [
    "\\begin{table*}",
    "\\centering\\small",
    `\\caption{${latex(title + (parts[1] ? ` (part ${number + 1} of ${parts.length})` : ""))}}`,
    "\\smallskip\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
    tabular(
      panel.map((place) => columns[place]),
      page.map(({ block, cells }) => ({ block, cells: panel.map((place) => cells[place]) })),
    ),
    "}\\par\\smallskip\\footnotesize\\raggedright",
    number === parts.length - 1 ? notes.map((text) => `${latex(text)}\\par`) : [],
    "\\end{table*}",
  ]);
  return ["% This needs the packages booktabs and graphicx.", floats, ""].flat(Infinity).join("\n");
}

function tabular(columns, rows) {
  const line = (cells) => `${cells.join(" & ")} \\\\`;
  const groups = spans(columns.map(({ group }) => group)).map(
    ([group, span]) => `\\multicolumn{${span}}{c}{${latex(group)}}`,
  );
  return [
    `\\begin{tabular}{${columns.map(({ numeric }) => (numeric ? "r" : "l")).join("")}}`,
    "\\toprule",
    columns.some(({ group }) => group) ? line(groups) : [],
    line(columns.map(({ name }) => latex(name))),
    rows.map(({ block, cells }, place) => [
      block === rows[place - 1]?.block ? [] : "\\midrule",
      line(cells.map(latexCell)),
    ]),
    "\\bottomrule",
    "\\end{tabular}%",
  ];
}

function latexCell({ text, spread, rank, marks, best }) {
  const value = numberOf(text) < 0 ? `$-$${latex(text.slice(1))}` : latex(text);
  return [
    best ? `\\textbf{${value}}` : value,
    spread && `\\,$\\pm$${spread}`,
    rank && `\\,(${rank})`,
    marks && `\\textsuperscript{${latex(marks)}}`,
  ].join("");
}

const latex = (text) =>
  [...text.replace(/\s+/g, " ")]
    .map((character) => KNOWN.latex[character] ?? character)
    .join("")
    .replace(/-(?=-)/g, "-{}");
