// Navigation. The address says what is shown, so a view can be linked to and gone back to.

const REPORT = stored("report");
for (const set of REPORT.sets) set.errors = new Map(set.errors);

/** The views that are made when they are asked for. The others came with the page. */
const MADE = new Map([
  ["compare", compareView],
  ["errors", errorsView],
]);
const unpacked = new Map();

const oneOf = (options, asked) => (options.includes(asked) ? asked : options[0]);
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (changes) => `#${new URLSearchParams({ ...state(), ...changes })}`;
const go = (changes) => (location.hash = address(changes));

/** The JSON in a text that was gzipped and then written in base 64. */
function unpack(text) {
  if (!unpacked.has(text)) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(text, new Response(stream).json());
  }
  return unpacked.get(text);
}

/** Show one of a view's tables at a time. */
function pickTable(view, asked) {
  const tables = [...view.querySelectorAll(":scope > .table")];
  if (tables.length < 2) return;
  const options = tables.map((table, place) => [`${place}`, table.querySelector("h3").textContent]);
  const key = view.dataset.view;
  const chosen = oneOf(options.map(([place]) => place), asked[key]);
  tables.forEach((table, place) => (table.hidden = `${place}` !== chosen));
  view.querySelector(".choices")?.remove();
  const choose = (place) => go({ [key]: place });
  view.prepend(make("div", { class: "choices" }, chooser("Table", options, chosen, choose)));
}

async function route() {
  const [hash, asked] = [location.hash, state()];
  const links = [...document.querySelectorAll("nav a")];
  const name = oneOf(links.map((link) => link.dataset.view), asked.view);
  const set = oneOf(Object.keys(REPORT.sets), asked.set);
  const views = [...document.querySelectorAll("main > section")];
  const view = views.find((each) => each.dataset.view === name && (each.dataset.set ?? set) === set);
  const content = await MADE.get(name)?.(REPORT.sets[set], asked);
  if (location.hash !== hash) return; // The reader has moved on meanwhile.

  const focused = document.activeElement.ariaLabel;
  if (content) view.replaceChildren(make("div", {}, content));
  else pickTable(view, asked);
  // A list that was made anew keeps the keyboard.
  [...view.querySelectorAll("select")].find((select) => select.ariaLabel === focused)?.focus();
  if (view.hidden) scrollTo(0, 0);
  for (const other of views) other.hidden = other !== view;
  for (const link of links) {
    link.href = address({ view: link.dataset.view });
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
  const conditions = document.getElementById("conditions");
  conditions.hidden = REPORT.sets.length < 2 || !view.dataset.set;
  conditions.querySelector("select").value = set;
  document.querySelector("dialog").close();
}

document.querySelectorAll(".summary table").forEach(alignScores);
document.querySelector("#conditions select").addEventListener("change", ({ target }) => {
  go({ set: target.value });
});
addEventListener("hashchange", route);
route();
