// A figure that had to shrink gets a button that enlarges it. A tap on the figure does the same.

function addZoom(figure) {
  const svg = figure.querySelector("svg");
  const button = make("button", { onclick: toggle, hidden: true }, "Enlarge");
  function toggle() {
    if (button.hidden) return;
    button.textContent = figure.classList.toggle("enlarged") ? "Fit to the screen" : "Enlarge";
  }
  svg.addEventListener("click", toggle);
  figure.prepend(button);
  const observer = new ResizeObserver(() => {
    button.hidden = svg.width.baseVal.value <= figure.clientWidth;
  });
  observer.observe(figure);
}
