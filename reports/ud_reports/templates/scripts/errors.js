// The view of one system's errors on one treebank, and the sentences behind them.

/** How many of a relation's errors, and of two systems' disagreements, are shown at once. */
const EXAMPLES = 12;
const COMMONEST = 10;
const UNALIGNED = "(no word)";
/** The attributes with many slices, whose tables get a column of the page to themselves. */
const LABELS = ["relation", "UPOS"];

async function errorsView(set, asked) {
  if (!set.errors.size) return note("Errors need the stored predictions, which these results lack.");
  const codes = [...set.errors.keys()];
  const code = oneOf(codes, asked.treebank);
  const { sentences, packed, about, signature } = stored(set.errors.get(code));
  const { systems, trees, slices, changes } = await unpack(packed);
  const names = systems.map(({ name }) => name);
  const name = oneOf(names, asked.a);
  const system = systems[names.indexOf(name)];
  const mistakes = listMistakes(system.mistakes);
  const others = systems.filter((other) => other !== system);
  const other = others.find((each) => each.name === asked.b);
  const aboutOf = (own) => about[systems.indexOf(own)];
  const language = code.split("_")[0];

  /** A system's tree, if the page has it. Only the columns that differ from gold are stored. */
  function treeOf(own, number) {
    const [gold, ...predicted] = trees[number];
    const columns = own ? predicted[systems.indexOf(own)] : {};
    return columns && { form: sentences[number][1].split("\t"), ...gold, ...columns };
  }

  /** The gold tree of a sentence, then these systems' trees. */
  function figure(number, shown, caption, focus = []) {
    const drawn = [null, ...shown].map((own, place) => ({
      name: own?.name ?? "gold tree",
      tree: treeOf(own, number),
      focus: [focus[place]].filter(Boolean),
    }));
    return sentenceFigure([make("bdi", {}, sentences[number][0]), caption], drawn, language);
  }

  /** Show the examples of some kinds of mistake, taking from each kind in turn. */
  function examples(title, kinds) {
    const found = kinds
      .flatMap((mistake) => mistake.examples.map((example, turn) => ({ mistake, example, turn })))
      .sort((x, y) => x.turn - y.turn)
      .slice(0, EXAMPLES);
    const total = kinds.reduce((sum, { count }) => sum + count, 0);
    openExamples(
      title,
      `${found.length} of ${counted(total, "error")} of ${name} on ${code}.`,
      found.map(({ mistake, example: [number, ...focus] }) =>
        figure(number, [system], `: ${describe(mistake)}`, focus),
      ),
    );
  }

  function differences() {
    const right = (own, number) => treeOf(own, number)?.correct.filter(Boolean).length;
    const gap = (number) => Math.abs(right(system, number) - right(other, number));
    const found = Object.keys(trees).filter(gap).sort((x, y) => gap(y) - gap(x));
    const caption = (number) =>
      `: ${right(system, number)} and ${right(other, number)} words right`;
    openExamples(
      `Where ${name} and ${other.name} differ`,
      found.length ? "The widest gaps among the sentences in this page." : "No sentence here does.",
      found.slice(0, EXAMPLES).map((number) => figure(number, [system, other], caption(number))),
    );
  }

  /** A cell that opens the words of a slice that `leader` has right and the other system wrong. */
  function disputed({ by, slice }, leader) {
    const trailer = leader === system ? other : system;
    const found = Object.entries(slices).flatMap(([number, values]) => {
      const place = values[by].findIndex(
        (value, word) =>
          value === slice && leader.right[number]?.[word] && trailer.right[number]?.[word] === 0,
      );
      return place < 0 ? [] : [[number, place + 1]];
    });
    const text = `${by}: ${slice}`;
    const open = () =>
      openExamples(
        `${text}. ${leader.name} is right, and ${trailer.name} wrong`,
        "From the sentences on which this page's systems differ most.",
        found.slice(0, EXAMPLES).map(([number, place]) => figure(number, [system, other], "", [place])),
      );
    return { text, label: `Examples of ${text}`, onclick: found.length > 0 && open };
  }

  /** A cell that opens the examples of these mistakes, if the page has any. */
  const opener = (text, title, kinds) => ({
    text,
    label: title,
    onclick: kinds.some((kind) => kind.examples.length) && (() => examples(title, kinds)),
  });
  const context = {
    system,
    other,
    mistakes,
    opener,
    disputed,
    titled: (subject) => ({
      title: `${subject}: ${name} on ${code}`,
      notes: unique([...aboutOf(system).notes, ...(aboutOf(other)?.notes ?? [])]),
      signature,
    }),
  };
  const beside = [["", "no other system"], ...others.map((each) => each.name)];
  const hasTrees = Object.keys(trees).length > 0;
  return [
    make(
      "div",
      { class: "choices" },
      chooser("Treebank", codes, code, (treebank) => go({ treebank })),
      chooser("System", names, name, (a) => go({ a })),
      others.length > 0 && chooser("Beside", beside, other?.name, (b) => go({ b })),
      other && hasTrees && make("button", { onclick: differences }, "Sentences where they differ"),
    ),
    make("p", { class: "verdict" }, aboutOf(system).verdict),
    note(
      REPORT.reveals
        ? "Choose an error, a relation or a cell of the confusions to see sentences."
        : "This page holds no sentence of a treebank.",
    ),
    other && whatChanged(context, changes),
    make(
      "div",
      { class: "columns" },
      make("div", {}, commonest(context), ...breakdowns(context, (by) => !LABELS.includes(by))),
      make("div", {}, ...breakdowns(context, (by) => LABELS.includes(by))),
    ),
    confusions(context),
  ];
}

/** Each kind of mistake, the commonest first. An example is a sentence and the word's two places. */
function listMistakes({ gold, system, count, shown, sentence, place, shift }) {
  const examples = sentence.map((number, index) => [number, place[index], place[index] + shift[index]]);
  return count
    .map((count, kind) => ({
      gold: gold[kind],
      system: system[kind],
      count,
      examples: examples.splice(0, shown[kind]),
    }))
    .sort((a, b) => b.count - a.count);
}

function describe({ gold, system }) {
  if (gold === null) return `${system} on a word that gold does not have`;
  if (system === null) return `${gold} on a word that was split otherwise`;
  return gold === system ? `${gold} with the wrong head` : `${gold} taken for ${system}`;
}

function commonest({ mistakes, opener, titled }) {
  const total = mistakes.reduce((sum, { count }) => sum + count, 0);
  const row = (mistake) => [
    opener(describe(mistake), describe(mistake), [mistake]),
    mistake.count,
    ((100 * mistake.count) / total).toFixed(1),
  ];
  return (
    total > 0 &&
    table({
      ...titled("The commonest errors"),
      columns: [{ name: "error" }, ...["words", "%"].map((name) => ({ name, numeric: true }))],
      blocks: [mistakes.slice(0, COMMONEST).map(row)],
    })
  );
}

/** The slices that account for most of a difference, chosen as `harness compare` does. */
function whatChanged({ system, other, disputed, titled }, { relations, others, note }) {
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const words = sum(system.by.relation.map(([, gold]) => gold));
  const changes = Object.entries(system.by).flatMap(([by, rows]) => {
    const theirs = new Map(other.by[by].map((row) => [row[0], row.at(-1)]));
    return rows.map((row) => {
      const [a, b] = [row.at(-1), theirs.get(row[0]) ?? 0];
      return { by, slice: row[0], share: row[1] / words, a, b };
    });
  });
  const isRelation = ({ by }) => by === "relation";
  const [a, b] = ["a", "b"].map((side) => sum(changes.filter(isRelation).map((each) => each[side])));
  const excess = (each) => {
    const beyond = each.a - each.b - (isRelation(each) ? 0 : (a - b) * each.share);
    return Math.round(100 * (a >= b ? beyond : -beyond));
  };
  const order = ({ by, slice }) => `${by}: ${slice}`;
  const ranked = changes
    .filter((each) => excess(each) > 0)
    .sort((x, y) => excess(y) - excess(x) || (order(x) < order(y) ? -1 : 1));
  if (!ranked.some(isRelation)) return false;
  const leads = (each) => each === ranked.find(({ by }) => by === each.by);
  const figures = ({ share, a, b }) => [
    (100 * share).toFixed(1),
    `${a >= b ? "+" : ""}${(a - b).toFixed(2)}`,
    a.toFixed(2),
    b.toFixed(2),
  ];
  const row = (each) => [disputed(each, a >= b ? system : other), ...figures(each)];
  const { notes, signature } = titled("");
  return table({
    title: `What changed in LAS between A, ${system.name}, and B, ${other.name}`,
    kind: "changes",
    columns: [
      { name: "slice" },
      { name: "% of gold", numeric: true },
      ...["A - B", "A", "B"].map((name) => ({ group: "points", name, numeric: true })),
    ],
    blocks: [
      ranked.filter(isRelation).slice(0, relations).map(row),
      ranked.filter((each) => !isRelation(each) && leads(each)).slice(0, others).map(row),
      [["all", ...figures({ share: 1, a, b })]],
    ],
    notes: [note, ...notes],
    signature,
  });
}

const breakdowns = (context, wanted) =>
  Object.keys(context.system.by).filter(wanted).map((by) => breakdown(context, by));

/** Labelled attachment in each slice of an attribute. */
function breakdown({ system, other, mistakes, opener, titled }, by) {
  const theirs = new Map(other?.by[by].map(([slice, , , , f1]) => [slice, f1]));
  const involving = (label) => mistakes.filter((each) => [each.gold, each.system].includes(label));
  const row = ([slice, gold, precision, recall, f1]) => [
    by === "relation" ? opener(slice, `Errors that involve ${slice}`, involving(slice)) : slice,
    gold,
    precision,
    recall,
    f1,
    ...(other ? [theirs.get(slice) ?? ""] : []),
    make("span", { class: "bar", style: `--to: ${f1}%` }),
  ];
  const names = ["gold", "P", "R", "F1", ...(other ? [`F1 of ${other.name}`] : [])];
  return table({
    ...titled(`Head and label by ${by}`),
    columns: [
      { name: LABELS.includes(by) ? by : "slice" },
      ...names.map((name) => ({ name, numeric: true })),
      { picture: true },
    ],
    blocks: [system.by[by].map(row)],
  });
}

function confusions({ system, mistakes, opener, titled }) {
  const found = new Map(mistakes.map((each) => [JSON.stringify([each.gold, each.system]), each]));
  const order = [...system.by.relation.map(([label]) => label), null];
  const used = (side) => order.filter((label) => mistakes.some((each) => each[side] === label));
  const labels = used("system");
  const count = (gold, label) => {
    const mistake = found.get(JSON.stringify([gold, label]));
    if (!mistake) return "";
    const heat = Math.sqrt(mistake.count / mistakes[0].count);
    const style = `--heat: ${heat}; --hue: ${gold === label ? 210 : 25}`;
    return { ...opener(mistake.count, describe(mistake), [mistake]), style };
  };
  const { notes, ...rest } = titled("Confusions");
  return (
    found.size > 0 &&
    table({
      ...rest,
      kind: "confusions",
      columns: [
        { name: "gold" },
        ...labels.map((label) => ({ group: "predicted", name: label ?? UNALIGNED, numeric: true })),
      ],
      blocks: [
        used("gold").map((gold) => [gold ?? UNALIGNED, ...labels.map((label) => count(gold, label))]),
      ],
      notes: [
        "Only errors are counted: where the two labels are the same, the head is wrong.",
        ...(REPORT.reveals && mistakes.some((each) => !each.examples.length)
          ? ["The rarest errors have no examples. A page of fewer runs has room for them."]
          : []),
        ...([...labels, ...used("gold")].includes(null)
          ? [`${UNALIGNED}: the other side split the text into other words.`]
          : []),
        ...notes,
      ],
    })
  );
}

function openExamples(title, summary, figures) {
  const dialog = document.querySelector("dialog");
  // The examples have an entry in the history, so that Back closes them. Closing goes back too.
  history.pushState(null, "");
  addEventListener("popstate", () => dialog.close(), { once: true });
  dialog.oncancel = (event) => {
    event.preventDefault();
    history.back();
  };
  const close = make("button", { onclick: () => history.back() }, "Close");
  dialog.replaceChildren(
    make("header", {}, make("h3", {}, title), close),
    note(
      summary,
      " A dashed red arc has the wrong head or label. A red word was split otherwise than in gold.",
    ),
    ...figures,
  );
  dialog.showModal();
  dialog.scrollTop = 0;
  scrollToFocus(dialog);
}
