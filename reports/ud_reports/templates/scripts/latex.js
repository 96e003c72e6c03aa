// The LaTeX of a filtered and sorted table. Its escapes and page sizes come from render/latex.py.

const PAPER = KNOWN.latex;

const latex = (text) =>
  [...text.replace(/\s+/g, " ")]
    .map((character) => PAPER.escapes[character] ?? character)
    .join("")
    .replace(/(?<=\w)\\textquotesingle\{\}(?=\w)/g, "'") // An apostrophe.
    .replace(/-(?=-)/g, "-{}")
    .replaceAll("\\textbar{}", "\\textbar{}\\allowbreak{}"); // A signature has no spaces.

function toLatex(content) {
  const { title, caption, keys, columns, rows, notes } = withCommonMarksInCaption(content);
  // About how many digits each column is wide, with the gap after it.
  const widths = columns.map(({ name }, place) => {
    const cells = rows.map((row) => row.cells[place]);
    const texts = cells.map(({ text, spread, rank, marks }) => [text, spread, rank, marks].join(""));
    return 3 + Math.max(name.length, ...texts.map((text) => text.length));
  });
  const widthOf = (places) => places.reduce((sum, place) => sum + widths[place], 0);
  const places = [...columns.keys()];
  const panels = [places.slice(0, keys)];
  for (const place of places.slice(keys)) {
    const isFull = widthOf([...panels.at(-1), place]) > PAPER.pageWidth;
    if (isFull && panels.at(-1).length > keys) panels.push(places.slice(0, keys));
    panels.at(-1).push(place);
  }
  const room = (width) =>
    [title, caption, ...notes].reduce(
      (lines, text) => lines - Math.ceil(text.length / width),
      PAPER.pageHeight,
    );
  const narrow = widthOf(places) <= PAPER.columnWidth && rows.length <= room(PAPER.columnWidth);
  const kind = narrow ? "table" : "table*";
  const step = Math.max(room(PAPER.pageWidth), 10);
  const pages = Array.from({ length: Math.ceil(rows.length / step) || 1 }, (_, page) =>
    rows.slice(page * step, (page + 1) * step),
  );
  const parts = panels.flatMap((panel) => pages.map((page) => [panel, page]));
  const label = `tab:${title.toLowerCase().match(/[a-z0-9]+/g)?.join("-")}`;
  const floats = parts.map(([panel, page], number) => {
    const part = parts.length > 1 ? ` (part ${number + 1} of ${parts.length})` : "";
    return [
      `\\begin{${kind}}[!htbp]`,
      "\\centering\\small\\setlength{\\tabcolsep}{4pt}",
      `\\caption{${latex(`${title}${part}. ${caption}`.trim())}}`,
      `\\label{${label}${number ? `-${number + 1}` : ""}}\\smallskip`,
      "\\sbox0{%",
      tabular(
        panel.map((place) => columns[place]),
        page.map(({ block, cells }) => ({ block, cells: panel.map((place) => cells[place]) })),
      ),
      `}${PAPER.fit}`,
      "\\par\\smallskip\\footnotesize\\raggedright",
      number === parts.length - 1 ? notes.map((text) => `${latex(text)}\\par`) : [],
      `\\end{${kind}}`,
    ];
  });
  return ["% This needs the packages booktabs and graphicx.", floats, ""].flat(Infinity).join("\n");
}

/** A caveat that holds for every score is stated once, and not marked in each cell. */
function withCommonMarksInCaption(content) {
  const isScore = (cell) => /^\d+\.\d+$/.test(cell.text) || cell.marks;
  const scores = content.rows.flatMap((row) => row.cells.filter(isScore));
  const isCommon = (letter) => letter !== "†" && scores.every(({ marks }) => marks.includes(letter));
  const common = content.notes.filter((text) => /^.: /u.test(text) && isCommon(text[0]));
  if (!common.length) return content;
  const strip = (cell) => ({ ...cell, marks: [...cell.marks].filter((x) => !isCommon(x)).join("") });
  const caveats = common.map((text) => text.slice(3).replace(/\.$/, "")).join("; ");
  return {
    ...content,
    caption: `All scores: ${caveats}. ${content.caption}`,
    rows: content.rows.map((row) => ({ ...row, cells: row.cells.map(strip) })),
    notes: content.notes.filter((text) => !common.includes(text)),
  };
}

function tabular(columns, rows) {
  const line = (cells) => `${cells.join(" & ")} \\\\`;
  let end = 0;
  const groups = spans(columns.map(({ group }) => group)).map(([group, span]) => ({
    heading: `\\multicolumn{${span}}{c}{${latex(group)}}`,
    rule: `\\cmidrule(lr){${end + 1}-${(end += span)}}`,
    group,
  }));
  const rules = groups.filter(({ group }) => group).map(({ rule }) => rule);
  return [
    `\\begin{tabular}{${columns.map(({ numeric }) => (numeric ? "r" : "l")).join("")}}`,
    "\\toprule",
    rules.length ? [line(groups.map(({ heading }) => heading)), rules.join(" ")] : [],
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
