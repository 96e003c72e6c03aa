// Dependency trees. A tree has the columns form, upos, head, deprel and correct. A head is a place
// in the sentence from 1, 0 for the root, null if it lies outside the sentence, or undefined if it
// is not annotated.

// In pixels: a level of arcs, and the words under the arcs.
const LEVEL = 20;
const BELOW = 40;
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/gu;
const ruler = document.createElement("canvas").getContext("2d");

/**
 * One sentence: its words as running text, then its trees under each other.
 * Each of `drawn` has a `name`, a `tree`, and a list of the places of the words in `focus`.
 */
function sentenceFigure(caption, drawn, language) {
  const forms = drawn[0].tree.form;
  const count = (pattern) => forms.join("").match(pattern)?.length ?? 0;
  const dir = count(RIGHT_TO_LEFT) > count(/\p{L}/gu) / 2 ? "rtl" : "ltr";
  let widths = drawn.map(({ tree }) => wordWidths(tree));
  if (unique(drawn.map(({ tree }) => tree.form.join("\t"))).length === 1) {
    // Words line up between trees.
    const widest = forms.map((_, word) => Math.max(...widths.map((own) => own[word])));
    widths = widths.map(() => widest);
  }
  const [gold, ...predicted] = drawn;
  for (const other of predicted) {
    const stretches = splitOtherwise(forms, other.tree.form);
    other.split = stretches.flatMap((stretch) => stretch.predicted);
    // A word with no partner is shown with the words that the other side made of its text.
    for (const stretch of stretches) {
      if (!other.focus.length && stretch.gold.includes(gold.focus[0])) {
        other.focus = stretch.predicted;
      } else if (!gold.focus.length && stretch.predicted.includes(other.focus[0])) {
        gold.focus = stretch.gold;
      }
    }
    if (!other.focus.length) {
      // Outside those stretches, the two sides have the same words in the same order.
      const shared = (words, split) =>
        words.map((_, word) => word + 1).filter((place) => !split.includes(place));
      const turn = shared(forms, stretches.flatMap((each) => each.gold)).indexOf(gold.focus[0]);
      other.focus = turn < 0 ? [] : [shared(other.tree.form, other.split)[turn]];
    }
  }
  const text = forms.map((form, word) => [
    gold.focus.includes(word + 1) ? make("mark", {}, form) : form,
    " ",
  ]);
  const trees = drawn.map(({ name, tree, focus, split = [] }, place) => [
    make("h5", {}, make("bdi", {}, name)),
    treeDrawing(tree, widths[place], focus, split, dir),
  ]);
  return make(
    "figure",
    { class: "sentence" },
    make("figcaption", { class: "note" }, caption),
    make("p", { dir, lang: language }, text),
    make("div", { class: "scroll", dir, lang: language }, make("div", {}, trees)),
  );
}

/** Start each wide tree in this element at the word in question. */
function scrollToFocus(element) {
  for (const box of element.querySelectorAll(".scroll:has(.focus)")) {
    const word = box.querySelector(".focus rect").getBoundingClientRect();
    const frame = box.getBoundingClientRect();
    box.scrollLeft += word.x + word.width / 2 - (frame.x + frame.width / 2);
  }
}

/** The stretches of words outside the longest common subsequence, as places on each side. */
function splitOtherwise(gold, predicted) {
  // common[i][j]: how many words the two have in common from gold[i] and predicted[j] on.
  const common = Array.from({ length: gold.length + 1 }, () => Array(predicted.length + 1).fill(0));
  for (let i = gold.length - 1; i >= 0; i--) {
    for (let j = predicted.length - 1; j >= 0; j--) {
      const skipping = Math.max(common[i + 1][j], common[i][j + 1]);
      common[i][j] = gold[i] === predicted[j] ? common[i + 1][j + 1] + 1 : skipping;
    }
  }
  const stretches = [{ gold: [], predicted: [] }];
  let [i, j] = [0, 0];
  while (i < gold.length || j < predicted.length) {
    if (gold[i] === predicted[j]) {
      stretches.push({ gold: [], predicted: [] });
      [i, j] = [i + 1, j + 1];
    } else if (j === predicted.length || common[i + 1]?.[j] >= common[i][j + 1]) {
      stretches.at(-1).gold.push(++i);
    } else {
      stretches.at(-1).predicted.push(++j);
    }
  }
  return stretches;
}

function treeDrawing(tree, widths, focus, split, dir) {
  const levels = arcLevels(tree.head);
  const floor = LEVEL * (Math.max(0, ...levels) + 0.5);
  let width = 0;
  const fromStart = widths.map((own) => (width += own) - own / 2);
  const centres = fromStart.map((x) => (dir === "rtl" ? width - x : x));
  const parts = centres.map((x, word) => {
    const top = floor - LEVEL * levels[word];
    const head = centres[tree.head[word] - 1];
    // Arcs leave a head beside the arrow that enters it, the longer ones closer to it.
    const start = head === undefined ? x : head + Math.sign(x - head) * (4 + 8 / levels[word]);
    const path = `M${start} ${start === x ? top : floor}V${top}H${x}V${floor}`;
    const inFocus = focus.includes(word + 1);
    const kinds = { wrong: !tree.correct[word], focus: inFocus, split: split.includes(word + 1) };
    const kind = Object.keys(kinds).filter((name) => kinds[name]).join(" ");
    const box = { x: x - widths[word] / 2, y: floor + 1, width: widths[word], height: BELOW - 2 };
    const arc = [
      inFocus && draw("rect", { ...box, rx: 4 }),
      tree.head[word] !== undefined && [
        draw("path", { class: "arc", d: path }),
        draw("path", { class: "arrow", d: `M${x} ${floor + 1}l-3 -7h6z` }),
      ],
    ];
    const upos = tree.upos[word] === "_" ? "" : tree.upos[word];
    const texts = [
      draw("text", { class: "deprel", x: (start + x) / 2, y: top + 4 }, arcLabel(tree, word)),
      draw("text", { class: "form", x, y: floor + 19 }, tree.form[word]),
      draw("text", { class: "upos", x, y: floor + 34 }, upos),
    ];
    return [arc, texts].map((layer) => draw("g", { class: kind }, layer));
  });
  // No arc may cover a label.
  const layers = [0, 1].map((layer) => parts.map((part) => part[layer]));
  return draw("svg", { class: "tree", width, height: floor + BELOW }, layers);
}

const arcLabel = (tree, word) =>
  tree.deprel[word] + (tree.head[word] === null ? " (head outside)" : "");

/** The height of each word's arc: above every shorter arc that it overlaps. */
function arcLevels(heads) {
  const arcs = heads
    .map((head, word) => ({ word, from: Math.min(word + 1, head), to: Math.max(word + 1, head) }))
    .filter(({ word }) => heads[word])
    .sort((a, b) => a.to - a.from - (b.to - b.from));
  const levels = heads.map(() => 0);
  for (const arc of arcs) {
    const under = arcs.filter(({ from, to }) => from < arc.to && arc.from < to);
    levels[arc.word] = 1 + Math.max(0, ...under.map(({ word }) => levels[word]));
  }
  const highest = Math.max(0, ...levels);
  return levels.map((level) => level || highest + 1);
}

/** Room for each word, and for the label of an arc between neighbours. */
function wordWidths(tree) {
  const measure = (text, size) => {
    ruler.font = `${size}px system-ui, sans-serif`;
    return ruler.measureText(text).width;
  };
  const widths = tree.form.map((form) => Math.max(46, measure(form, 16) + 14));
  tree.head.forEach((place, word) => {
    const head = place ? place - 1 : word;
    const lack = measure(arcLabel(tree, word), 11) + 24 - (widths[word] + widths[head]) / 2;
    if (Math.abs(head - word) <= 1 && lack > 0) {
      for (const end of unique([word, head])) widths[end] += lack;
    }
  });
  return widths;
}
