// The page of `audit`: each finding's sentence as it is annotated, and with the suggested arc.

function findingFigure(finding, place) {
  const { tree, id } = finding;
  const annotated = {
    ...tree,
    head: tree.head.map((head) => head ?? undefined),
    deprel: tree.deprel.map((deprel) => (deprel === "_" ? "" : deprel)),
    correct: tree.form.map((_, word) => word + 1 !== id),
  };
  const suggested = {
    ...tree,
    head: annotated.head.with(id - 1, finding.suggested_head),
    deprel: annotated.deprel.with(id - 1, finding.suggested_deprel),
    correct: tree.form.map(() => true),
  };
  const isolated = (text) => make("bdi", {}, text);
  const arc = (head, deprel) => [
    isolated(deprel ?? "_"),
    head ? [" of ", isolated(tree.form[head - 1]), ` (${head})`] : "",
  ];
  const source = [
    [isolated(finding.file), ` line ${finding.line}`],
    finding.sent_id && [", sent_id ", isolated(finding.sent_id)],
    `, score ${finding.score.toFixed(2)}`,
  ];
  const caption = [
    make("strong", {}, `${place + 1}. `, isolated(finding.form)),
    [` (${id}) is `, arc(finding.head, finding.deprel)],
    [". Suggested: ", arc(finding.suggested_head, finding.suggested_deprel), "."],
    make("div", { class: "note" }, source),
  ];
  return sentenceFigure(caption, [
    { name: "annotated", tree: annotated, focus: [id] },
    { name: "suggested", tree: suggested, focus: [id] },
  ]);
}

for (const figure of stored("findings").map(findingFigure)) {
  document.querySelector("main").append(figure);
}
scrollToFocus(document);
