// The view of two systems side by side. Every figure in it was worked out with the page.

async function compareView(set, asked) {
  const every = [...set.systems, ...set.published];
  if (every.length < 2) {
    return note("A comparison needs two systems that ran under the same conditions.");
  }
  // A is one of ours. B may also be a published system.
  const a = oneOf(set.systems, asked.a);
  const b = oneOf(every.filter((name) => name !== a), asked.b);
  const metric = oneOf(set.metrics, asked.metric);
  const optionsOfB = set.systems.includes(b) ? every : every.filter((name) => name !== a);
  const choices = make(
    "div",
    { class: "choices" },
    chooser("System A", set.systems, a, (name) => go({ a: name, b: name === b ? a : b })),
    chooser("System B", optionsOfB, b, (name) => go({ b: name, a: name === a ? b : a })),
    chooser("Metric", set.metrics, metric, (name) => go({ metric: name })),
  );
  const pair = findPair(await unpack(set.pairs), metric, a, b);
  if (!pair) return [choices, note(`These two have no ${metric} on the same treebank.`)];

  const tested = pair.blocks.flat().some((row) => row.p);
  const reach = Math.max(
    0.01,
    ...pair.blocks.flat().flatMap((row) => [row.gap, row.low, row.high].map(Math.abs)),
  );
  const cells = (row) => [
    {
      text: row.name,
      href: set.errors.has(row.name) && address({ view: "errors", treebank: row.name, a, b }),
    },
    row.a,
    row.b,
    row.gap,
    ...(tested ? [row.low, row.high, row.p, row.better] : []),
    gapPicture(row, reach),
  ];
  const numbers = (group, ...names) => names.map((name) => ({ group, name, numeric: true }));
  const ofTest = [
    ...numbers("A - B", "difference", "low", "high"),
    ...numbers("test", "p"),
    { group: "test", name: "better" },
  ];
  return [
    choices,
    make("p", { class: "verdict" }, pair.verdict),
    table({
      title: `${metric} of A, ${a}, and B, ${b} (${set.conditions})`,
      columns: [
        { name: "treebank" },
        ...numbers(metric, "A", "B"),
        ...(tested ? ofTest : numbers(metric, "A - B")),
        { picture: true },
      ],
      blocks: pair.blocks.map((rows) => rows.map(cells)),
      notes: [
        ...(set.errors.size && set.systems.includes(b)
          ? ["Choose a treebank to see the slices that account for the difference."]
          : []),
        ...pair.notes,
      ],
      commands: pair.commands,
      signature: pair.signature,
    }),
  ];
}

/** A pair is stored once, unless its order changes the draws that stand for its seeds. */
function findPair(pairs, metric, a, b) {
  const find = (a, b) => {
    const pair = pairs.find((each) => each.a === a && each.b === b);
    return pair?.metrics[metric] && { ...pair, ...pair.metrics[metric] };
  };
  const minus = (text) => (Number(text) > 0 ? `-${text}` : text.replace("-", ""));
  const turn = (row) => ({
    ...row,
    a: row.b,
    b: row.a,
    gap: minus(row.gap),
    low: minus(row.high),
    high: minus(row.low),
    better: { A: "B", B: "A" }[row.better] ?? row.better,
  });
  const turned = find(b, a);
  const blocks = turned?.blocks.map((rows) => rows.map(turn));
  return find(a, b) ?? (turned && { ...turned, blocks });
}

/** A difference and its interval, on a scale from -`reach` to `reach`. */
function gapPicture({ gap, low, high, better }, reach) {
  const [at, from, to] = [gap, low || gap, high || gap].map((x) => 50 + (50 * x) / reach);
  return make("span", {
    class: `interval centred ${better === "A" || better === "B" ? "" : "unsure"}`,
    style: `--at: ${at}%; --from: ${from}%; --to: ${to}%`,
  });
}
