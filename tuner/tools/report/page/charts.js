// Charts, as SVG that takes its colours from the style sheet.

const PLOT = { width: 420, height: 210, left: 56, right: 404, top: 10, bottom: 170 };
const SERIES_COLOURS = 8;

function linearScale(low, high, from, to) {
  const scale = (value) => from + ((value - low) / (high - low || 1)) * (to - from);
  const rough = Math.max((high - low) / 4, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step) * step;
  scale.ticks = Array.from({ length: Math.floor((high - first) / step) + 1 }, (_, at) => first + at * step);
  return scale;
}

function logScale(low, high, from, to) {
  const span = Math.log(high / low) || 1;
  const scale = (value) => from + (Math.log(value / low) / span) * (to - from);
  const ticksAt = (factors) => {
    const ticks = [];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; ++power) {
      ticks.push(...factors.map((factor) => factor * 10 ** power));
    }
    return ticks.filter((tick) => tick >= low && tick <= high);
  };
  const ticks = [[1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7], [1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9]]
    .map(ticksAt).find((all) => all.length >= 3);
  scale.ticks = (ticks ?? [low, high]).filter((_, at, all) => at % Math.ceil(all.length / 6) === 0);
  return scale;
}

function timeScale(times) {
  return logScale(Math.min(...times) / 1.15, Math.max(...times) * 1.15, PLOT.bottom, PLOT.top);
}

const timeTick = (us) => formatTime(us).replace(/\.0+ /, " ").replace(/(\.\d)0 /, "$1 ");

function plot({ x, y, xTitle, xText, yText }, ...marks) {
  return svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, class: "chart", role: "img", "aria-label": xTitle },
    y.ticks.map((tick) => [
      svg("line", { class: "rule", x1: PLOT.left, x2: PLOT.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: PLOT.left - 8, y: y(tick) + 4, "text-anchor": "end" }, yText(tick)),
    ]),
    x.ticks.map((tick) => svg("text", { x: x(tick), y: PLOT.bottom + 17, "text-anchor": "middle" }, xText(tick))),
    svg("line", { class: "axis", x1: PLOT.left, x2: PLOT.right, y1: PLOT.bottom, y2: PLOT.bottom }),
    svg("text", { x: (PLOT.left + PLOT.right) / 2, y: PLOT.height - 4, "text-anchor": "middle" }, xTitle),
    marks);
}

const dot = (cx, cy, colour, title) => svg("circle", { cx, cy, r: 3.2, style: `fill:${colour}` }, svg("title", {}, title));

function histogramChart({ from_us, to_us, counts }, baseline) {
  const x = logScale(from_us, to_us, PLOT.left, PLOT.right);
  const y = linearScale(0, Math.max(...counts) * 1.12, PLOT.bottom, PLOT.top);
  const edge = (at) => from_us * (to_us / from_us) ** (at / counts.length);
  const width = (PLOT.right - PLOT.left) / counts.length;
  const bins = counts.map((count, at) => {
    const height = count && Math.max(PLOT.bottom - y(count), 1.5);
    return svg("rect", { class: "bin", x: x(edge(at)), y: PLOT.bottom - height, width: width - 1.5, height, rx: 1 },
      svg("title", {}, `${plural(count, "variant")} from ${formatTime(edge(at))} to ${formatTime(edge(at + 1))}`));
  });
  const at = baseline && x(baseline.time_us);
  const side = at > PLOT.width / 2 ? -1 : 1;
  const marker = baseline && [
    svg("line", { class: "marker", x1: at, x2: at, y1: PLOT.top, y2: PLOT.bottom }),
    svg("text", { x: at + 5 * side, y: PLOT.top + 8, "text-anchor": side < 0 ? "end" : "start" }, "baseline"),
  ];
  return plot({ x, y, xTitle: "time", xText: timeTick, yText: formatCount }, bins, marker);
}

function progressChart(points, trials) {
  const x = linearScale(0, trials, PLOT.left, PLOT.right);
  const y = timeScale([points[0][1], points.at(-1)[1]]);
  const steps = points.map(([trial, time], at) => (at ? `H${x(trial)}V${y(time)}` : `M${x(trial)} ${y(time)}`));
  return plot({ x, y, xTitle: "trials", xText: formatCount, yText: timeTick },
    svg("path", { class: "line", d: `${steps.join("")}H${PLOT.right}`, style: "stroke:var(--accent)" }),
    points.slice(-100).map(([trial, time]) =>
      dot(x(trial), y(time), "var(--accent)", `${formatTime(time)} at trial ${formatCount(trial)}`)));
}

function sweepChart({ over, series }, colourOf) {
  const points = series.flatMap((one) => one.points);
  const xs = [...new Set(points.map(([value]) => value))].sort((a, b) => a - b);
  const isWide = xs[0] > 0 && xs.at(-1) / xs[0] >= 8;
  const x = (isWide ? logScale : linearScale)(xs[0], xs.at(-1), PLOT.left + 12, PLOT.right - 12);
  let last = -Infinity;
  x.ticks = xs.filter((value) => x(value) - last >= 40 && (last = x(value)));
  const y = timeScale(points.map(([, time]) => time));
  const lines = series.map(({ name, points: own, retimed }) => [
    svg("polyline", { class: "line", style: `stroke:${colourOf(name)}`, points: own.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }),
    own.map(([a, b], at) => dot(x(a), y(b), colourOf(name), `${name}: ${formatTime(b)}${screened(retimed[at])} at ${over}=${a}`)),
  ]);
  return [
    plot({ x, y, xTitle: over, xText: String, yText: timeTick }, lines),
    html(".legend", series.map(({ name }) => html("span", html("i", { style: `background:${colourOf(name)}` }), name))),
  ];
}

/** Each cell is its best time over the map's best, and the faster the stronger its colour. */
function heatMap({ x, y, x_values, y_values, cells }) {
  const times = cells.map((cell) => cell.time_us).filter(Boolean);
  const best = Math.min(...times);
  const span = Math.max(Math.log(Math.max(...times) / best), 0.2);
  const cell = ({ trials, time_us, retimed }) => {
    if (!time_us) return html("td.empty", { title: trials ? `${plural(trials, "trial")}, all failed` : "not tried" }, trials ? "✕" : "·");
    const heat = (1 - Math.log(time_us / best) / span) ** 2;
    return html(heat > 0.62 ? "td.hot" : "td",
      { style: `--heat:${(6 + 94 * heat).toFixed(0)}%`, title: `${formatTime(time_us)}, the best of ${plural(trials, "trial")}` },
      formatRatio(time_us / best) + screened(retimed));
  };
  return html(".scroll", html("table.heat",
    html("tr", html("td"), html("th.name", { colspan: x_values.length }, x)),
    html("tr", html("th.name.side", y), x_values.map((value) => html("th", String(value)))),
    y_values.map((value, row) => html("tr", html("th.side", String(value)),
      cells.slice(row * x_values.length, (row + 1) * x_values.length).map(cell)))));
}
