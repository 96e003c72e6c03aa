// The Export menu: a table as it is now shown, filtered and sorted. latex.js writes the LaTeX.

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
  const visible = rowsOf(sheet).filter((row) => !row.hidden);
  const columns = sheet.columns
    .filter((column) => !column.heading.hidden && (column.place < sheet.keys || hasText(column, visible)))
    .map((column) => ({ ...column, numeric: column.heading.classList.contains("number") }));
  const part = (cell, selector) => cell.querySelector(selector)?.textContent ?? "";
  const read = (cell) => ({
    text: textOf(cell),
    spread: part(cell, ".spread").replace("±", ""),
    rank: part(cell, ".rank").replace(/[()]/g, ""),
    marks: part(cell, "sup"),
    best: Boolean(cell.querySelector(".best")),
  });
  const rows = visible.map((row) => ({
    block: row.parentElement,
    cells: columns.map(({ place }) => read(row.cells[place])),
  }));
  const filters = sheet.filters().map(([facet, values]) => `${facet} ${values.join(", ")}`);
  const whole = "Any ranks, averages, bold scores and signature are those of the whole table.";
  return {
    title: titleOf(sheet),
    caption: filters.length ? `Only ${filters.join("; ")}. ${whole}` : "",
    keys: sheet.keys,
    columns,
    rows,
    notes: notesOn(sheet, rows.flatMap((row) => row.cells)),
  };
}

/** A title that begins with the table's metrics names only those that are shown. */
function titleOf(sheet) {
  const title = sheet.section.querySelector("h3").textContent;
  const [, metrics] = sheet.filters().find(([facet]) => facet === "metric") ?? [];
  const listed = metrics && new Intl.ListFormat("en-GB").format(metrics);
  return metrics ? title.replace(/^\w+(, \w+)* and \w+(?=:)/, listed) : title;
}

/** The table's notes, without those on marks, treebanks or systems that none of `cells` has. */
function notesOn(sheet, cells) {
  const letters = cells.map((cell) => cell.marks).join("");
  // An average keeps the notes on the treebanks that it is over.
  const averages = sheet.lines.filter(({ facets, element }) => facets.average && !element.hidden);
  const isInAverage = ({ treebank, group }) =>
    treebank && averages.some(({ facets }) => ["all", group].includes(facets.group));
  const isAboutHidden = (text) =>
    ["treebank", "system"].some((facet) => {
      const named = sheet.lines.filter(({ facets }) => facets[facet] && isAbout(text, facets[facet]));
      const isHidden = ({ element, facets }) => element.hidden && !isInAverage(facets);
      return named.length > 0 && named.every(isHidden);
    });
  const isLegend = (text) => /^.: /u.test(text);
  return [...sheet.section.querySelectorAll(":scope > .note:not(.groups)")]
    .flatMap((note) => byTreebank(note.textContent))
    .filter((text) => (isLegend(text) ? letters.includes(text[0]) : !isAboutHidden(text)));
}

/** "Stanza on a: One. On b: Two." holds two notes. */
function byTreebank(text) {
  const [first, ...rest] = text.split(/(?<=\.) On (?=\S+: )/);
  return [first, ...rest.map((part) => `${first.split(" on ")[0]} on ${part}`)];
}

/** Whether a note is about a system or a treebank. Such a note names them before its colon. */
function isAbout(note, name) {
  const subjects = note.split(": ")[0].replace(/\.$/, "");
  const overrides = name.match(/\[\d+\]/)?.[0];
  return (
    subjects.split(/[;,] | (?:failed |ran with .* )?on /).includes(name) ||
    Boolean(overrides && note.startsWith(overrides))
  );
}

/** A column is followed by "NAME sd", "NAME rank" or "NAME marks" if it has any. */
function toCsv({ columns, rows, caption, notes }) {
  const fields = columns.flatMap(({ group, name }, place) =>
    Object.entries({ text: "", spread: " sd", rank: " rank", marks: " marks" })
      .map(([part, suffix]) => [
        `${group} ${name}`.trim() + suffix,
        ...rows.map(({ cells }) => cells[place][part]),
      ])
      .filter((field, part) => part === 0 || field.slice(1).some(Boolean)),
  );
  const remarks = [caption, ...notes].filter(Boolean).join(" ");
  if (remarks) fields.push(["notes", remarks]);
  return fields[0]
    .map((_, line) => fields.map((field) => csvCell(field[line] ?? "")).join(",") + "\n")
    .join("");
}

function csvCell(text) {
  // A spreadsheet would read this text as a formula.
  if (/^\s*[=+\-@]/.test(text) && Number.isNaN(numberOf(text))) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
