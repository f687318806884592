// Everything about one problem: its verdicts, charts and failures.

function valuesCompared(spaces, parameter) {
  const verdicts = spaces.flatMap((space) => space.problems).flatMap((facts) => facts.verdicts);
  const comparisons = verdicts.flatMap((verdict) => (verdict.parameter === parameter ? verdict.comparisons : []));
  return [...new Set(comparisons.flatMap(({ values }) => values.map(({ value }) => String(value))))].sort();
}

/** A value has one colour throughout the report, or in its space where colours would run out. */
function palette(space, parameter) {
  let names = valuesCompared(report.devices.flatMap((device) => device.spaces), parameter);
  if (names.length > SERIES_COLOURS) names = valuesCompared([space], parameter);
  return (value) => `var(--series-${Math.max(names.indexOf(String(value)), 0) % SERIES_COLOURS})`;
}

function contenderRow({ value, trials, ratio, best }, at, slowest, colourOf) {
  const onGpu = best?.registers > 0;
  return html(at === 0 ? "tr.leader" : "tr",
    html("td.name", String(value)),
    html("td.track", best && bar(best.time_us / slowest, colourOf(value))),
    html("td.number", { title: best && pairs(best.parameters).join(" ") }, best ? formatTime(best.time_us) + screened(best.retimed) : badge("failed", "bad")),
    html("td.number", at > 0 && ratio ? formatRatio(ratio) : ""),
    html("td.number.muted", onGpu ? best.registers : DASH),
    html("td.number.muted", best?.threads ? formatCount(best.shared_bytes) : DASH),
    html("td.number.muted", onGpu ? formatCount(best.local_bytes) : DASH),
    html("td.number.muted", onGpu ? formatShare(best.occupancy) : DASH),
    html("td.number.muted", formatCount(trials)));
}

function comparison({ within, values, sentences }, colourOf) {
  const slowest = values.reduce((most, { best }) => Math.max(most, best?.time_us ?? 0), 0);
  const headings = ["", "", ">Best", "", ">Regs", ">Shared B", ">Spill B", ">Occup.", ">Trials"];
  const numbers = table(headings, html("tbody", values.map((one, at) => contenderRow(one, at, slowest, colourOf))));
  const title = numbers.querySelector("th");
  title.nextSibling.remove();
  fill(title, { colspan: 2, class: "within" }, [pairs(within).join(", ") || "Overall"]);
  return html(".comparison", numbers, html("ul", sentences.map((sentence) => html("li", sentence))));
}

function verdictCard(space, { parameter, summary, comparisons }, isOpen) {
  const colourOf = palette(space, parameter);
  return html("details.card.verdict", { open: isOpen },
    html("summary", html("h3", parameter), html("span", summary)),
    firstFew(comparisons, 6, (one) => comparison(one, colourOf)));
}

function influenceTable(influences) {
  const rows = influences.map(({ parameter, share, best, worst, worst_ratio }) => html("tr",
    html("td.name", parameter),
    html("td.track", html("span.gauge", bar(share), html("span", formatShare(share)))),
    html("td.number", String(best)),
    html("td.number.muted", `${worst} (${formatRatio(worst_ratio ?? 1)})`)));
  return table(["Parameter", "Explains", ">Best", ">Worst"], html("tbody", rows));
}

function sweepCards(space, problem) {
  const passesThrough = ({ over, fixed }) => over in problem && Object.entries(fixed).every(([name, value]) => problem[name] === value);
  return space.sweeps.filter(passesThrough).map((sweep) => {
    const where = pairs(sweep.fixed).length ? ` at ${describe(sweep.fixed)}` : "";
    return card(`Time against ${sweep.over}`, sweep.by ? `The best of each ${sweep.by}${where}` : `The winner${where}`,
      sweepChart(sweep, palette(space, sweep.by)));
  });
}

function chartCards(space, facts) {
  const { influences, heat_map, histogram, progress } = facts;
  return [
    html(".cards.pair",
      influences.length > 0 && card("Which parameters matter",
        "The variation in time that each explains beyond those above it, and its values on average",
        influenceTable(influences)),
      heat_map && card("The two that matter most", "Each cell's best time over the best of all; · not tried, ✕ failed", heatMap(heat_map))),
    html(".cards",
      facts.roofline && rooflineCard(facts.roofline),
      sweepCards(space, facts.problem),
      progress.length > 0 && [
        card("Distribution of times", "Variants that worked, by their screening times but for the finalists", histogramChart(histogram, facts.baseline)),
        card("Best so far", `${formatTime(progress.at(-1)[1])} came at trial ${formatCount(progress.at(-1)[0])}; screening times but for the finalists`,
          progressChart(progress, facts.trials)),
      ]),
  ];
}

function failureCard({ failures, trials }) {
  const failed = failures.reduce((sum, failure) => sum + failure.trials, 0);
  return failed > 0 && card("Failures", `${formatCount(failed)} of ${plural(trials, "trial")}, by cause`,
    firstFew(failures, 8, ({ cause, trials: count, example, command: rerun }) => html("details.failure",
      html("summary", html("b", `${formatCount(count)}×`), badge(example.status, "bad"), html("span.cause", cause)),
      example.message && html("pre", example.message),
      command(rerun))));
}

function figure(label, value, note) {
  return html(".figure", html("span.hint", label), html("b", value), html("span.hint", note));
}

function winnerCard(facts) {
  const { winner, baseline, ties } = facts;
  if (!winner) return card("No variant worked", `${facts.searched} searched`);
  const [searched, ...of] = facts.searched.replace(/^all (.*)/, "$1 the whole space").split(" ");
  return html("section.card",
    html(".figures",
      figure("Winner", formatTime(winner.time_us), winner.method),
      baseline && figure("Baseline", formatTime(baseline.time_us), facts.speedup && `${formatRatio(facts.speedup)} the winner's time`),
      facts.rivals.map(({ name, time_us }) => figure(name, formatTime(time_us), `${formatRatio(time_us / winner.time_us)} the winner's time`)),
      facts.gb_per_s && figure("Bandwidth", `${formatRate(facts.gb_per_s)} GB/s`,
        facts.bandwidth_share && `${formatShare(facts.bandwidth_share)} of a large copy's`),
      facts.gflop_per_s && figure("Arithmetic", `${formatRate(facts.gflop_per_s)} GFLOP/s`),
      figure("Searched", searched, of.join(" "))),
    html("p.winner", configuration(winner.parameters, baseline?.parameters), markBadges(facts.marks),
      facts.needs.map((need) => badge(need, "plain", "What it needs in order to be right at another size")),
      ties > 0 && badge(`ties with ${plural(ties, "other")}`, "plain", "Their times differ by less than the noise")),
    facts.rewrites && [html("p", "Varitune rewrote the kernel. Each figure is how much slower it is without that part:"),
      html("ul", facts.rewrites.map((text) => html("li", text)))]);
}

function problemDetails(space, facts) {
  const cautions = [...facts.marks.filter((mark) => mark !== "CPU").map((mark) => `${MARKS[mark]}.`),
    ...facts.blind.map(({ text }) => text), ...facts.warnings];
  return [
    cautions.map((text) => html("p.notice", text)),
    space.rules.map(ruleCard),
    winnerCard(facts),
    explanationCard(facts),
    facts.verdicts.map((verdict, at) => verdictCard(space, verdict, at === 0)),
    space.notes.map((note) => html("p.hint", note)),
    chartCards(space, facts),
    html("p.hint", SCREENING_HINT),
    failureCard(facts),
  ];
}
