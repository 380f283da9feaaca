// Asks for the state every two seconds. All text goes in as text, never as markup.
"use strict";

const REFRESH = 2000; // ms
const cards = new Map();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function number(value, options = { maximumFractionDigits: 0 }) {
  return element("td", "number", value === null ? "" : value.toLocaleString("en", options));
}

// All the runs of an experiment share one scale, so that their curves compare.
function extent(runs) {
  const box = { steps: 1, low: Infinity, high: -Infinity };
  for (const [step, value] of runs.flatMap((run) => run.curve)) {
    box.steps = Math.max(box.steps, step);
    box.low = Math.min(box.low, value);
    box.high = Math.max(box.high, value);
  }
  return box;
}

function sparkline(curve, colour, { steps, low, high }) {
  const [svg, line] = ["svg", "polyline"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("width", 130);
  svg.setAttribute("height", 26);
  const points = curve.map(([x, y]) => [(130 * x) / steps, 25 - (24 * (y - low)) / (high - low || 1)]);
  line.setAttribute("points", points.join(" "));
  Object.assign(line.style, { fill: "none", stroke: colour, strokeWidth: 1.3 });
  svg.append(line);
  return svg;
}

function row(run, colour, box) {
  const swatch = element("span", "swatch");
  swatch.style.background = colour;
  const bar = Object.assign(element("progress", ""), { max: 1, value: run.progress });
  const health = number(run.health);
  health.classList.toggle("warning", run.alerts.some((alert) => alert.severity === "warning"));
  const alerts = run.alerts.map((alert) => {
    const line = element("div", alert.severity, alert.severity === "info" ? alert.text : alert.title);
    line.title = `${alert.text}\n${alert.advice}`;
    return line;
  });
  return element("tr", "",
    element("td", "", swatch, run.arm),
    element("td", "number", String(run.seed)),
    element("td", run.state, run.state),
    element("td", "", bar, ` ${Math.floor(100 * run.progress)}%`),
    number(run.step),
    number(run.rate),
    element("td", "number", run.left ?? ""),
    element("td", "", sparkline(run.curve, colour, box)),
    number(run.return, { maximumSignificantDigits: 4 }),
    health,
    element("td", "", ...alerts));
}

function warnings(runs) {
  return runs.flatMap((run) => run.alerts
    .filter((alert) => alert.severity === "warning")
    .map((alert) => element("li", "",
      element("strong", "", `${run.arm}, seed ${run.seed}. ${alert.title}: `),
      alert.text,
      element("div", "advice", alert.advice))));
}

function chart(place, { runs, colours }) {
  const inLegend = new Set();
  const traces = runs.filter((run) => run.curve.length).map((run) => ({
    x: run.curve.map((point) => point[0]),
    y: run.curve.map((point) => point[1]),
    mode: "lines",
    name: run.arm,
    legendgroup: run.arm,
    showlegend: !inLegend.has(run.arm) && Boolean(inLegend.add(run.arm)),
    opacity: run.state === "training" ? 1 : 0.6,
    line: { color: colours[run.arm], width: run.state === "training" ? 2.2 : 1.2 },
    hovertemplate: `seed ${run.seed}<br>step %{x:,}<br>return %{y:.4~g}`,
  }));
  place.hidden = !traces.length;
  if (place.hidden) return;
  Plotly.react(place, traces, {
    margin: { l: 60, r: 10, t: 20, b: 45 },
    xaxis: { title: { text: "Environment steps" }, rangemode: "tozero" },
    yaxis: { title: { text: "Training return per episode" } },
    showlegend: true,
    uirevision: "kept", // a zoom survives the next refresh
  }, { responsive: true, displayModeBar: false });
}

function draw(card) {
  const { view, experiment } = card;
  const alerts = warnings(experiment.runs);
  const count = alerts.length ? `, ${alerts.length} warning${alerts.length > 1 ? "s" : ""}` : "";
  view.querySelector(".headline").textContent = experiment.headline + count;
  view.querySelector("summary progress").value = experiment.progress;
  const content = JSON.stringify(experiment);
  if (!view.open || content === card.drawn) return;
  card.drawn = content;
  const box = extent(experiment.runs);
  view.querySelector(".alerts").replaceChildren(...alerts);
  view.querySelector("tbody").replaceChildren(
    ...experiment.runs.map((run) => row(run, experiment.colours[run.arm], box)));
  chart(view.querySelector(".chart"), experiment);
}

function show(experiments) {
  document.getElementById("empty").hidden = experiments.length > 0;
  const main = document.querySelector("main");
  const loaded = cards.size > 0;
  for (const [name, card] of cards) {
    if (experiments.some((experiment) => experiment.name === name)) continue;
    card.view.remove();
    cards.delete(name);
  }
  for (const experiment of experiments) {
    if (!cards.has(experiment.name)) {
      const view = document.getElementById("experiment").content.firstElementChild.cloneNode(true);
      const card = { view };
      view.querySelector("h2").textContent = experiment.name;
      view.open = loaded || !cards.size || experiment.runs.some((run) => run.state === "training");
      view.addEventListener("toggle", () => draw(card));
      cards.set(experiment.name, card);
      if (loaded) main.prepend(view);
      else main.append(view);
    }
    draw(Object.assign(cards.get(experiment.name), { experiment }));
  }
}

async function refresh() {
  const connection = document.getElementById("connection");
  const state = await fetch("state.json")
    .then((answer) => answer.json())
    .catch(() => ({ error: "`rlrepro watch` does not answer. This is the last state that it gave." }));
  setTimeout(refresh, REFRESH);
  connection.className = state.error ? "lost" : "";
  connection.textContent = state.error ?? `Updated at ${new Date().toLocaleTimeString()}`;
  if (!state.error) show(state.experiments);
}

refresh();
