const all = (selector) => [...document.querySelectorAll(selector)];
const hidden = new Set();
const near = new Set(); // the plots that are on the screen, or soon will be
const ranges = new Map(); // for each plot that is drawn, its axes as they were before any zoom
const stale = new Set(all(".plot"));
const dark = matchMedia("screen and (prefers-color-scheme: dark)");
const config = {
  displaylogo: false,
  showSendToCloud: false,
  doubleClick: "autosize",
  modeBarButtonsToRemove: ["resetScale2d", "select2d", "lasso2d"],
};

function keepZoom(element, layout) {
  const preset = {};
  for (const name of layout.scene ? [] : ["xaxis", "yaxis"]) {
    const now = element.layout?.[name];
    preset[name] = String(layout[name].range);
    if (now?.range && !now.autorange && String(now.range) !== ranges.get(element)[name]) {
      Object.assign(layout[name], { range: [...now.range], autorange: false });
    }
  }
  ranges.set(element, preset);
  layout.uirevision = "always"; // keeps the chosen tool, and the camera of a plot in three dimensions
  if (!layout.scene) layout.xaxis.uirevision = layout.yaxis.uirevision = "";
}

function draw(element, colours = dark.matches ? DARK : {}) {
  if (!element.clientWidth || !stale.delete(element)) return;
  const json = element.nextElementSibling.textContent;
  const { data, layout } = figureOf(json, hidden, element.clientWidth, colours);
  if (layout.scene && !document.createElement("canvas").getContext("webgl")) {
    element.textContent = "This figure needs WebGL, which this browser has turned off.";
    element.style.height = "auto";
    return;
  }
  const first = !ranges.has(element);
  keepZoom(element, layout);
  element.style.height = `${layout.height}px`;
  Plotly.react(element, data, layout, config);
  if (first) {
    // Leaving a zoom returns to the report's own range, which Plotly's automatic one is not.
    element.on("plotly_relayout", (change) => change["yaxis.autorange"] && redraw([element]));
  }
}

// A plot is drawn as it comes near the screen, so that the verdict shows at once.
function redraw(plots = all(".plot")) {
  plots.forEach((element) => stale.add(element));
  near.forEach((element) => draw(element));
}

const approach = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) isIntersecting ? near.add(target) : near.delete(target);
    redraw([]);
  },
  { rootMargin: "600px" },
);
all(".plot").forEach((element) => approach.observe(element));
dark.addEventListener("change", () => redraw());

function show(arm, shown) {
  shown ? hidden.delete(arm) : hidden.add(arm);
  for (const control of all("[data-arm]").filter((element) => element.dataset.arm === arm)) {
    control.matches("input") ? (control.checked = shown) : control.setAttribute("aria-pressed", shown);
  }
  for (const element of all(".plot[data-only]")) element.hidden = hidden.has(element.dataset.only);
  redraw();
}

for (const control of all("[data-arm]")) {
  const { arm } = control.dataset;
  if (control.matches("input")) control.checked = true; // a browser restores it on reloading
  control.addEventListener("click", () => show(arm, hidden.has(arm)));
}

function fitTables() {
  const tables = all(".table");
  const tooWide = () => tables.filter((table) => table.scrollWidth > table.clientWidth);
  tables.forEach((table) => table.classList.remove("tight", "records"));
  tooWide().forEach((table) => table.classList.add("tight"));
  for (const table of tooWide()) {
    const names = [...table.querySelectorAll("th")].map((cell) => cell.textContent);
    table.querySelectorAll("td").forEach((cell) => (cell.dataset.column = names[cell.cellIndex]));
    table.classList.add("records");
  }
}

const main = document.querySelector("main");
let width = main.clientWidth;
new ResizeObserver(() => {
  if (width !== (width = main.clientWidth)) requestAnimationFrame(() => (fitTables(), redraw()));
}).observe(main);
fitTables();

for (const part of all("details")) {
  part.addEventListener("toggle", () => (fitTables(), redraw([])));
  document.querySelector(`nav a[href="#${part.id}"]`).addEventListener("click", () => (part.open = true));
}

addEventListener("beforeprint", () => {
  all("details").forEach((part) => (part.open = true));
  all(".plot").forEach((element) => (stale.add(element), draw(element, {})));
});
addEventListener("afterprint", () => redraw());
