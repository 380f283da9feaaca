// Asks for the state every second. All text goes in as text, never as markup.
"use strict";

const REFRESH = 1000; // ms
const DARK = matchMedia("(prefers-color-scheme: dark)");
const MARKS = { done: "✓ ", working: "▶ ", failed: "✕ ", interrupted: "✕ ", waiting: "" };
const cards = new Map();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child !== ""));
  return made;
}

function figure(label, text) {
  const cell = element("td", "number", text);
  if (text) cell.dataset.label = label;
  return cell;
}

function whole(value) {
  return value === null ? "" : Math.round(value).toLocaleString("en");
}

function score(value) {
  if (value === null) return "";
  const extreme = value !== 0 && (Math.abs(value) >= 1e7 || Math.abs(value) < 1e-4);
  return extreme ? value.toExponential(2) : value.toLocaleString("en", { maximumSignificantDigits: 4 });
}

function colourOf(experiment, arm) {
  return experiment[DARK.matches ? "dark_colours" : "colours"][arm];
}

// A run that blew up would flatten every other curve.
function scaling(runs) {
  const sound = runs.filter((run) => run.state !== "diverged" && run.curve.length);
  return sound.length ? sound : runs;
}

// All the runs of a task share one scale, so that their curves compare.
function extent(runs) {
  const box = { steps: 1, low: Infinity, high: -Infinity };
  for (const [step, value] of scaling(runs).flatMap((run) => run.curve)) {
    box.steps = Math.max(box.steps, step);
    box.low = Math.min(box.low, value);
    box.high = Math.max(box.high, value);
  }
  return box;
}

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function sparkline(curve, colour, { steps, low, high }) {
  const points = curve.map(([x, y]) =>
    [(130 * x) / steps, 25 - 24 * Math.min(Math.max((y - low) / (high - low || 1), 0), 1)]);
  return drawing("svg", { width: 130, height: 26 },
    drawing("polyline", { points: points.join(" "), fill: "none", stroke: colour, "stroke-width": 1.3 }));
}

// As in the report: the interval, zero, and in green the range in which the claim holds.
function interval({ estimate, interval: [low, high], holds }) {
  const ends = [0, low, high, ...holds.filter((edge) => edge !== null)];
  const [least, most] = [Math.min(...ends), Math.max(...ends)];
  const x = (value) => 25 + (170 * (value - least)) / (most - least || 1);
  const [left, right] = holds.map((edge, side) => (edge === null ? 220 * side : x(edge)));
  return drawing("svg", { width: 220, height: 22 },
    drawing("title", {}, "The claim holds in the shaded range. The dotted line is zero."),
    drawing("rect", { x: left, width: right - left, height: 22 }),
    drawing("line", { x1: x(0), x2: x(0), y2: 22, "stroke-dasharray": 2 }),
    drawing("line", { x1: x(low), x2: x(high), y1: 11, y2: 11, "stroke-width": 2 }),
    drawing("circle", { cx: x(estimate), cy: 11, r: 3 }));
}

function standings(place, round) {
  place.hidden = !round;
  if (!round) return;
  place.querySelector("p").textContent = `This is ${round.title}. ${round.outlook}`;
  place.querySelector("ul").replaceChildren(...round.standings.map((one) => element("li", "",
    element("strong", "", one.name), element("span", "", one.text), one.interval ? interval(one) : "")));
}

function row(run, colour, box) {
  const swatch = element("span", "swatch");
  swatch.style.background = colour;
  const bar = Object.assign(element("progress", ""), { max: 1, value: run.progress });
  const health = figure("health", whole(run.health));
  health.classList.toggle("warning", run.alerts.some((alert) => alert.severity === "warning"));
  const alerts = run.alerts.map((alert) => {
    const line = element("div", alert.severity, alert.severity === "info" ? alert.text : alert.title);
    line.title = `${alert.text}\n${alert.advice}`;
    return line;
  });
  return element("tr", "",
    element("td", "", swatch, run.arm),
    figure("seed", String(run.seed)),
    element("td", run.state, run.state),
    element("td", "", bar, ` ${Math.floor(100 * run.progress)}%`),
    figure("step", whole(run.step || null)),
    figure("steps/s", whole(run.rate)),
    figure("left", run.left ?? ""),
    element("td", "", run.curve.length ? sparkline(run.curve, colour, box) : ""),
    figure("return", score(run.return)),
    health,
    element("td", "", ...alerts));
}

function warnings(runs) {
  return runs.flatMap((run) => run.alerts
    .filter((alert) => alert.severity === "warning")
    .map((alert) => element("li", "",
      element("strong", "", `${run.arm}${run.task && ` on ${run.task}`}, seed ${run.seed}. ${alert.title}: `),
      alert.text,
      element("div", "advice", alert.advice))));
}

function valueAt(curve, step) {
  const next = curve.findIndex(([x]) => x >= step);
  if (next <= 0) return curve[next]?.[1];
  const [[x0, y0], [x1, y1]] = [curve[next - 1], curve[next]];
  return y0 + ((y1 - y0) * (step - x0)) / (x1 - x0);
}

// A run that has ended keeps its last value, as in the report.
function meanCurve(runs) {
  const [first, last] = [0, -1].map((place) => Math.max(...runs.map((run) => run.curve.at(place)[0])));
  return Array.from({ length: 101 }, (_, place) => {
    const step = first + Math.round(((last - first) * place) / 100);
    const values = runs
      .map((run) => valueAt(run.curve, step) ?? (run.progress === 1 ? run.curve.at(-1)[1] : null))
      .filter((value) => value !== null);
    return [step, values.reduce((sum, value) => sum + value) / values.length, values.length];
  });
}

function chart({ view, experiment, hidden }, runs, box) {
  const place = view.querySelector(".chart");
  const drawn = runs.filter((run) => run.curve.length);
  const trace = (arm, curve, width, label) => ({
    x: curve.map((point) => point[0]),
    y: curve.map((point) => point[1]),
    mode: "lines",
    name: arm,
    legendgroup: arm,
    visible: hidden.has(arm) ? "legendonly" : true,
    line: { color: colourOf(experiment, arm), width },
    hovertemplate: `${label}<br>step %{x:,}<br>return %{y:.4~g}`,
  });
  const traces = drawn.map((run) => ({
    ...trace(run.arm, run.curve, 1, `seed ${run.seed}`),
    opacity: run.state === "training" ? 0.9 : 0.35,
    showlegend: false,
  }));
  for (const arm of new Set(drawn.map((run) => run.arm))) {
    const mean = meanCurve(scaling(drawn.filter((run) => run.arm === arm)));
    traces.push({ ...trace(arm, mean, 3, "mean of %{customdata}"), customdata: mean.map((point) => point[2]) });
  }
  place.hidden = !traces.length;
  if (place.hidden) return;
  const style = getComputedStyle(document.body);
  const axis = { automargin: true, gridcolor: style.getPropertyValue("--rule"), zerolinecolor: style.getPropertyValue("--edge") };
  const margin = 0.05 * (box.high - box.low || 1);
  const beyond = traces.some(({ y }) => y.some((value) => Math.abs(value - box.low) > 200 * margin));
  const isNew = !place.layout;
  Plotly.react(place, traces, {
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { color: style.color },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    xaxis: { ...axis, title: { text: "Environment steps" }, rangemode: "tozero" },
    yaxis: {
      ...axis,
      title: { text: "Training return per episode" },
      exponentformat: "e",
      ...(beyond ? { range: [box.low - margin, box.high + margin] } : { autorange: true }),
    },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemdoubleclick: false, tracegroupgap: 0 },
    uirevision: `task ${runs[0].task}`, // a zoom survives the next refresh
  }, { responsive: true, displayModeBar: false });
  if (!isNew) return;
  // Plotly would remember a hidden arm by its traces' places, which a new seed shifts.
  place.on("plotly_legendclick", ({ data, curveNumber }) => {
    const arm = data[curveNumber].legendgroup;
    if (!hidden.delete(arm)) hidden.add(arm);
    draw(cards.get(experiment.id));
    return false;
  });
}

function command(view, experiment) {
  view.querySelector(".stages").replaceChildren(...experiment.stages.map(({ name, state }) =>
    Object.assign(element("li", state, MARKS[state] + name), { title: state })));
  Object.assign(view.querySelector(".stopped-short"), { hidden: !experiment.advice, textContent: experiment.advice });
  Object.assign(view.querySelector(".report"), {
    hidden: !experiment.report,
    href: experiment.report ?? "",
    textContent: experiment.report_is_earlier ? "Open the earlier report" : "Open the report",
  });
}

// Returns on different tasks share no axis, so a suite shows one task at a time.
function runsShown(view, runs) {
  const tasks = [...new Set(runs.map((run) => run.task))];
  const select = view.querySelector("select");
  if (JSON.stringify([...select.options].map((option) => option.value)) !== JSON.stringify(tasks)) {
    select.replaceChildren(...tasks.map((task) => new Option(task, task)));
    select.value = (runs.find((run) => run.state === "training") ?? runs[0])?.task;
  }
  for (const option of select.options) {
    const own = runs.filter((run) => run.task === option.value);
    const ended = own.filter((run) => run.progress === 1).length;
    const text = `${option.value} (${ended} of ${own.length} finished${own.some((run) => run.state === "training") ? ", training" : ""})`;
    if (option.text !== text) option.text = text;
  }
  view.querySelector(".task").hidden = !tasks.some(Boolean);
  return runs.filter((run) => run.task === select.value);
}

function draw(card) {
  const { view, experiment } = card;
  const alerts = warnings(experiment.runs);
  const count = alerts.length ? `, ${alerts.length} warning${alerts.length > 1 ? "s" : ""}` : "";
  const stage = experiment.stages.find(({ state }) => !["done", "waiting"].includes(state));
  let doing = "";
  if (stage?.state === "working" && stage.name !== "train") doing = `; working on ${stage.name}`;
  else if (stage && !experiment.headline.includes(stage.state) && stage.state !== "working") doing = `; ${stage.state} during ${stage.name}`;
  const round = experiment.round ? `${experiment.round.title}: ` : "";
  view.querySelector(".headline").textContent = round + experiment.headline + count + doing;
  view.querySelector("summary progress").value = experiment.progress;
  const namesakes = [...cards.values()].filter((other) => other.experiment?.name === experiment.name);
  Object.assign(view.querySelector(".file"), { hidden: namesakes.length < 2, textContent: experiment.file });
  const content = JSON.stringify([experiment, view.querySelector("select").value, DARK.matches, [...card.hidden]]);
  if (!view.open || content === card.drawn) return;
  card.drawn = content;
  command(view, experiment);
  standings(view.querySelector(".round"), experiment.round);
  view.querySelector(".alerts").replaceChildren(...alerts);
  const runs = runsShown(view, experiment.runs);
  const box = extent(runs);
  view.querySelector(".scroll").hidden = !runs.length;
  view.querySelector("tbody").replaceChildren(...runs.map((run) => row(run, colourOf(experiment, run.arm), box)));
  chart(card, runs, box);
}

function show(experiments) {
  document.getElementById("empty").hidden = experiments.length > 0;
  const main = document.querySelector("main");
  const loaded = cards.size > 0;
  for (const [id, card] of cards) {
    if (experiments.some((experiment) => experiment.id === id)) continue;
    card.view.remove();
    cards.delete(id);
  }
  for (const experiment of experiments) {
    if (!cards.has(experiment.id)) {
      const view = document.getElementById("experiment").content.firstElementChild.cloneNode(true);
      const card = { view, hidden: new Set() };
      view.querySelector("h2").textContent = experiment.name;
      view.open = loaded || !cards.size || experiment.state === "working";
      view.addEventListener("toggle", () => draw(card));
      view.querySelector("select").addEventListener("change", () => draw(card));
      cards.set(experiment.id, card);
      if (loaded) main.prepend(view);
      else main.append(view);
    }
    draw(Object.assign(cards.get(experiment.id), { experiment }));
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
