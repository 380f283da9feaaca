// One panel's Plotly figure, made to suit the page's width, its theme and the arms that are shown.
const FONT = "system-ui, sans-serif";
const LINE = 16; // pixels, as are all lengths here
const ruler = document.createElement("canvas").getContext("2d");

// Plotly reads a subset of HTML in every label.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const plain = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

// Breaks after a space or a name's separator, and within a word only if that alone is too wide.
function wrapped(text, room, size = 12) {
  ruler.font = `${size}px ${FONT}`;
  const width = (piece) => ruler.measureText(piece.trim()).width;
  const words = plain(text).split(/(?<=[ /_:])|(?<=[^\d ][.-])/);
  const lines = [""];
  for (const piece of words.flatMap((word) => (width(word) > room ? [...word] : [word]))) {
    if (lines.at(-1) && width(lines.at(-1) + piece) > room) lines.push("");
    lines.push(lines.pop() + piece);
  }
  return {
    text: lines.map((line) => escaped(line.trim())).join("<br>"),
    lines: lines.length,
    width: Math.max(...lines.map(width)),
  };
}

function dropRows({ data, layout }, hidden) {
  const kept = (axis) => (_, place) => !hidden.has(plain(axis.ticktext[place]));
  const { xaxis, yaxis } = layout;
  const [rows, columns] = [kept({ ...yaxis }), kept({ ...xaxis })];
  const moved = (y) => y - yaxis.tickvals.filter((row) => row < Math.round(y) && !rows(0, row)).length;
  for (const trace of data) {
    if (trace.z) trace.z = trace.z.filter(rows).map((row) => row.filter(columns));
    else trace.y = trace.y.map(moved);
  }
  for (const [axis, shown] of [[xaxis, columns], [yaxis, rows]]) {
    axis.ticktext &&= axis.ticktext.filter(shown);
    axis.tickvals &&= axis.ticktext.map((_, place) => place);
  }
  yaxis.range = [yaxis.tickvals.length - 0.5, -0.5];
}

// A preset range leaves out wide bands and wild values, so it may shrink but never grow.
function shrinkRange({ data, layout: { yaxis } }) {
  const lines = data.filter((trace) => !trace.fill).flatMap((trace) => trace.y ?? []);
  const values = lines.filter((y) => y !== null).map((y) => (yaxis.type === "log" ? Math.log10(y) : y));
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), Infinity);
  const high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
  const room = 0.06 * (high - low) || 1;
  const range = [Math.max(yaxis.range[0], low - room), Math.min(yaxis.range[1], high + room)];
  if (range[0] < range[1]) yaxis.range = range;
}

function hideArms(figure, hidden) {
  const { data, layout } = figure;
  figure.data = data.filter((trace) => !hidden.has(trace.meta));
  layout.shapes = layout.shapes.filter((shape) => !hidden.has(shape.name));
  if (layout.meta.arms_in_rows) dropRows(figure, hidden);
  else if (figure.data.length < data.length && layout.yaxis?.range && !layout.yaxis.ticktext) shrinkRange(figure);
}

function fitText({ layout }, width) {
  const { margin, xaxis, yaxis } = layout;
  const title = wrapped(layout.title.text, width - 20, 14);
  layout.title.text = title.text;
  margin.t += (title.lines - 1) * (LINE + 2);
  layout.height += (title.lines - 1) * (LINE + 2);
  if (layout.scene) {
    const { eye } = layout.scene.camera;
    for (const axis of "xyz") eye[axis] *= Math.max(1, 620 / width);
    return;
  }
  if (yaxis.ticktext) {
    const names = yaxis.ticktext.map((name) => wrapped(name, 0.36 * width));
    const lines = Math.max(1, ...names.map((name) => name.lines));
    yaxis.ticktext = names.map((name) => name.text);
    margin.l = 12 + Math.max(0, ...names.map((name) => name.width));
    layout.height = margin.t + margin.b + 40 + names.length * (12 + LINE * lines);
  } else {
    yaxis.title.text = wrapped(yaxis.title.text, layout.height - margin.t - margin.b + 30, 14).text;
  }
  const inner = width - margin.l - margin.r;
  if (xaxis.ticktext) {
    const cell = inner / xaxis.ticktext.length;
    const level = xaxis.ticktext.every((name) => wrapped(name, Infinity).width < cell - 4);
    const names = xaxis.ticktext.map((name) => wrapped(name, cell < 2.5 * LINE ? Infinity : 130));
    const depth = level ? 0 : Math.max(...names.map((name) => name.width));
    Object.assign(xaxis, { ticktext: names.map((name) => name.text), tickangle: level ? 0 : -90 });
    margin.b += depth;
    layout.height += depth;
  }
  // The title is centred under the plot, and the margin on the left may yet grow a little.
  const label = wrapped(xaxis.title.text, inner - 10, 14);
  xaxis.title.text = label.text;
  margin.b += (label.lines - 1) * (LINE + 2);
  layout.height += (label.lines - 1) * (LINE + 2);
}

// `colours` maps each colour of the light theme to the one that takes its place.
function figureOf(json, hidden, width, colours) {
  const themed = (key, value) => (/color$|^1$/.test(key) && colours[value]) || value;
  const figure = JSON.parse(json, themed);
  Object.assign(figure.layout, { width, font: { ...figure.layout.font, family: FONT } });
  hideArms(figure, hidden);
  fitText(figure, width);
  return figure;
}
