// Which of a rule's variants serves each size of its range.

const variantColour = (at) => `hsl(${(210 + at * 137.5) % 360} 55% ${[52, 68, 40][at % 3]}%)`;

function ruleMap({ x, y, x_values, y_values, variants }, { fixed, cells }) {
  const top = y ? PLOT.top : PLOT.bottom - 60;
  const width = (PLOT.right - PLOT.left) / x_values.length;
  const height = (PLOT.bottom - top) / y_values.length;
  const ticksOf = (values, count) => [...new Set(Array.from({ length: count }, (_, at) => Math.floor(((at + 0.5) * values.length) / count)))];
  const across = Object.assign((at) => PLOT.left + (at + 0.5) * width, { ticks: ticksOf(x_values, 5) });
  const up = Object.assign((at) => PLOT.bottom - (at + 0.5) * height, { ticks: y ? ticksOf(y_values, 4) : [] });
  const patches = cells.map((variant, at) => {
    const [column, row] = [at % x_values.length, Math.floor(at / x_values.length)];
    const where = `${x}=${x_values[column]}${y ? `, ${y}=${y_values[row]}` : ""}`;
    return svg("rect", { x: across(column) - width / 2, y: up(row) - height / 2, width: width + 0.4, height: height + 0.4, style: `fill:${variantColour(variant)}` },
      svg("title", {}, `${where}: ${pairs(variants[variant].parameters).join(" ")}`));
  });
  const title = [y ? `${x} across, ${y} up` : x, ...pairs(fixed)].join("; ");
  return plot({ x: across, y: up, xTitle: title, xText: (at) => formatCount(x_values[at]), yText: (at) => formatCount(y_values[at]) }, patches);
}

function ruleCard(rule) {
  const share = rule.expected_share && `On sizes that it was not fitted to, it reached ${(100 * rule.expected_share).toFixed(1)}% of the best speed. `;
  const rows = rule.variants.map(({ parameters, needs, served }, at) => html("tr",
    html("td", html(".legend", html("span", html("i", { style: `background:${variantColour(at)}` })))),
    html("td.wide", configuration(parameters), needs.map((need) => badge(need, "plain", "Where this does not hold, the next fastest serves"))),
    html("td.number", formatShare(served))));
  return card(`Which variant serves ${rule.range}`,
    `${share || ""}It was learnt from ${plural(rule.trials, rule.validated ? "trial" : "unvalidated trial")} at ${plural(rule.sizes, "size")}.`,
    html(".cards", rule.panels.map((panel) => ruleMap(rule, panel))),
    table(["", "Variant", ">Serves"], html("tbody", rows)));
}
