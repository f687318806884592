// Why one variant is slower than another or what holds one back, and the roofline.

const CAUSE_TITLES = { uncoalesced: "Uncoalesced access", unknown: "No known cause" };
const causeTitle = (name) => CAUSE_TITLES[name] ?? String(name).replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());

function formatAmount(amount, unit) {
  if (unit === "share") return formatShare(amount);
  if (amount === 0) return "0";
  if (unit === "us") return formatTime(amount);
  const [base, names] = unit === "bytes" ? [1024, [" bytes", " KiB", " MiB", " GiB", " TiB"]] : [1000, ["", "", " million", " billion"]];
  const power = Math.max(0, Math.min(Math.floor(Math.log(amount) / Math.log(base)), names.length - 1));
  if (!names[power]) return amount < 100 ? String(Number(amount.toPrecision(3))) : formatCount(amount);
  return Number((amount / base ** power).toPrecision(3)) + names[power];
}

/** Where each line is called from, and what it calls. Lines that agree in both share a sentence. */
function callChains(lines) {
  const path = (calls) => calls.map((call) => `${call.file.replace(/.*\//, "")}:${call.line}`).join(" > ");
  const numbers = new Map();
  for (const { file, line, chain } of lines) {
    const own = chain.findIndex((call) => call.file === file && call.line === line);
    const [callers, callees] = own < 0 ? [chain, []] : [chain.slice(0, own), chain.slice(own + 1)];
    const words = [callers.length > 0 && `called from ${path(callers)}`, callees.length > 0 && `the work is done in ${path(callees)}`]
      .filter(Boolean).join("; ");
    if (words) numbers.set(words, [...(numbers.get(words) ?? []), line].sort((a, b) => a - b));
  }
  return [...numbers].map(([words, all]) => html(".hint", `Line${all.length > 1 ? "s" : ""} ${all.join(", ")}: ${words}`));
}

/** The blamed lines of each file, marked among their neighbours. */
function sourceListings(lines) {
  return [...new Set(lines.map(({ file }) => file))].map((file) => {
    const own = lines.filter((line) => line.file === file);
    const shown = new Map(own.flatMap(({ line, before, after }) => [[line - 1, { text: before }], [line + 1, { text: after }]]));
    for (const line of own) shown.set(line.line, line);
    const numbers = [...shown.keys()].filter((number) => shown.get(number).text).sort((a, b) => a - b);
    const row = (number, at) => {
      const { text, line, share } = shown.get(number);
      return html(`div${line ? ".blamed" : ""}${at > 0 && numbers[at - 1] < number - 1 ? ".apart" : ""}`,
        html("span.muted", String(number)), html("span.muted", share > 0 && lines.length > 1 && formatShare(share)), html("code", text));
    };
    return html(".listing", html(".hint", file.replace(/^(\.\.\/)+/, "")), html(".scroll", numbers.map(row)), callChains(own));
  });
}

function twoSidedTable(heading, rows, alone) {
  const row = ({ name, slower, faster, unit }) => html("tr",
    html("td", name), html("td.number.strong", formatAmount(slower, unit)), !alone && html("td.number", formatAmount(faster, unit)));
  return rows.length > 0 && table(alone ? [heading, ">Measured"] : [heading, ">Slower", ">Faster"], html("tbody", rows.map(row)));
}

function causeBlock({ cause, text, advice, step, time_us, evidence, lines, tried }, gap, alone) {
  return html(".reason",
    html("",
      html("h4", causeTitle(cause), step && html("span.muted", ` in ${step}`), " ",
        time_us > 0 && badge(`about ${formatShare(time_us / gap)} of ${alone ? "its time" : "the gap"}`, "plain")),
      html("p", text), advice && html("p", html("b", "Try: "), advice), tried.map((rewrite) => html("p", rewrite.text)),
      twoSidedTable("Evidence", evidence, alone)),
    html("", sourceListings(lines)));
}

function explanationBody({ slower, faster, counters, causes, experiments, steps, limit }) {
  const side = (label, one, other) => html("tr",
    html("td.muted", label), html("td.number.strong", formatTime(one.time_us)), html("td.wide", configuration(one.parameters, other.parameters)));
  return [
    html("table.sides", faster ? [side("Slower", slower, faster), side("Faster", faster, slower)] : side("Time", slower, slower)),
    causes.map((cause) => causeBlock(cause, slower.time_us - (faster?.time_us ?? 0), !faster)),
    html(".reason",
      html("", html("ul", experiments.slice(0, 4).map(({ text }) => html("li", text)), html("li", limit)),
        !counters && html("p.hint", "This was worked out without hardware counters.")),
      twoSidedTable("Step", steps.map(({ entry, slower_us, faster_us }) => ({ name: entry, slower: slower_us, faster: faster_us, unit: "us" })), !faster)),
  ];
}

function explanationCard({ explanations, winner, baseline }) {
  if (explanations.length === 0) return false;
  const name = (one, other) => {
    const is = (trial) => trial && describe(trial.parameters) === describe(one.parameters);
    if (is(winner) || is(baseline)) return is(winner) ? "the winner" : "the baseline";
    return pairs(one.parameters).filter((pair, at) => !other || pair !== pairs(other.parameters)[at]).join(" ");
  };
  const titles = explanations.map(({ slower, faster, ratio }) =>
    faster ? `${name(slower, faster)} against ${name(faster, slower)} (${formatRatio(ratio)})` : `${name(slower)} alone`);
  const body = html("", explanationBody(explanations[0]));
  return html("section.card.explanation",
    html(".controls", html("h3", explanations.some(({ faster }) => faster) ? "Why is it slower?" : "What holds it back?"),
      choice("Pair", titles, 0, (at) => body.replaceChildren(html("", explanationBody(explanations[at]))))),
    body);
}

function rooflineCard({ unit, gb_per_s, peak_giga_per_s: peak, marks }) {
  const ridge = peak ? [peak / gb_per_s] : [];
  const xs = [...marks.map(({ per_byte }) => per_byte), ...ridge];
  const [left, right] = [Math.min(...xs) / 3, Math.max(...xs) * 3];
  const roof = (perByte) => Math.min(perByte * gb_per_s, peak ?? Infinity);
  const ys = [...marks.map(({ giga_per_s }) => giga_per_s), roof(left), roof(right)];
  const x = logScale(left, right, PLOT.left, PLOT.right);
  const y = logScale(Math.min(...ys) / 2, Math.max(...ys) * 1.5, PLOT.bottom, PLOT.top);
  const tick = (value) => (value < 100 ? String(Number(value.toPrecision(2))) : formatCount(value));
  const units = unit === "FLOP" ? unit : `${unit}s`;
  return card("Roofline", `Billions of ${units} a second, under the limits of memory${peak ? ` and of ${unit === "FLOP" ? "float32 arithmetic" : "issue"}` : ""}`,
    plot({ x, y, xTitle: `${units} for each byte`, xText: tick, yText: tick },
      svg("polyline", { class: "line roof", points: [left, ...ridge, right].map((at) => `${x(at)},${y(roof(at))}`).join(" ") }),
      marks.map(({ name, per_byte, giga_per_s }, at) => [
        dot(x(per_byte), y(giga_per_s), `var(--series-${2 * at})`, `${name}: ${formatShare(giga_per_s / roof(per_byte))} of its roof`),
        svg("text", { x: x(per_byte), y: y(giga_per_s) + (at ? 16 : -9), "text-anchor": "middle" }, name),
      ])));
}
