// What every script uses. Users' text enters the page through `make` alone, and so stays text.

/** The JSON that the page holds under this id. */
const stored = (id) => JSON.parse(document.getElementById(id).textContent);

/** The `systems`, `treebanks` ([code, group, language]) and `groups` that a table may name. */
const KNOWN = stored("known");

/** An element. An attribute named "on…" is a listener; false and null are left out. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const make = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const draw = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...children) => make("p", { class: "note" }, children);

const unique = (items) => [...new Set(items)];

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A labelled list to choose from. An option is a value, or [value, what to show]. */
function chooser(label, options, chosen, choose) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const select = make(
    "select",
    { "aria-label": label, onchange: () => choose(select.value) },
    pairs.map(([value, shown]) => make("option", { value, selected: value === chosen }, shown)),
  );
  return make("label", {}, make("span", {}, label), select);
}

/** A button that opens a panel. A click elsewhere closes it, and so does Escape. */
const menu = (title, ...items) =>
  make("details", { class: "menu" }, make("summary", {}, title), make("div", {}, items));

document.addEventListener("click", (event) => {
  for (const open of document.querySelectorAll(".menu[open]")) {
    open.open = open.contains(event.target);
  }
});

document.addEventListener("keydown", ({ key }) => {
  const open = document.querySelector(".menu[open]");
  if (key !== "Escape" || !open) return;
  open.open = false;
  open.querySelector("summary").focus();
});
