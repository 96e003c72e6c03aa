// The view of one system's errors on one treebank, and the sentences behind them.

/** How many of a relation's errors, and of two systems' disagreements, are shown at once. */
const EXAMPLES = 12;
const COMMONEST = 10;
const UNALIGNED = "(no word)";

async function errorsView(set, asked) {
  if (!set.errors.size) return note("Errors need the stored predictions, which these results lack.");
  const codes = [...set.errors.keys()];
  const code = oneOf(codes, asked.treebank);
  const { sentences, packed, about, signature } = stored(set.errors.get(code));
  const { systems, trees } = await unpack(packed);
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
    const changes = own ? predicted[systems.indexOf(own)] : {};
    return changes && { form: sentences[number][1].split("\t"), ...gold, ...changes };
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
    make(
      "div",
      { class: "columns" },
      make("div", {}, commonest(context), breakdown(context, "arc length")),
      make("div", {}, breakdown(context, "relation"), breakdown(context, "sentence length")),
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

/** Labelled attachment by relation, arc length or sentence length. */
function breakdown({ system, other, mistakes, opener, titled }, by) {
  const theirs = new Map(other?.by[by].map((row) => [row[0], row.at(-1)]));
  const involving = (label) => mistakes.filter((each) => [each.gold, each.system].includes(label));
  const row = ([key, ...figures]) => [
    by === "relation" ? opener(key, `Errors that involve ${key}`, involving(key)) : key,
    ...figures,
    ...(other ? [theirs.get(key) ?? ""] : []),
    make("span", { class: "bar", style: `--to: ${figures.at(-1)}%` }),
  ];
  const names = ["gold", "precision", "recall", "F1", ...(other ? [`F1 of ${other.name}`] : [])];
  return table({
    ...titled(`Head and label by ${by}`),
    columns: [{ name: by }, ...names.map((name) => ({ name, numeric: true })), { picture: true }],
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
