// The tables of winners: of one device, across devices, and against an older cache.

function bandwidthCell({ gb_per_s, bandwidth_share, gflop_per_s }) {
  const rates = [gb_per_s && `${formatRate(gb_per_s)} GB/s`, gflop_per_s && `${formatRate(gflop_per_s)} GFLOP/s`].filter(Boolean);
  return html("td.number", { "data-label": "Bandwidth", title: rates.join(", ") },
    bandwidth_share ? html("span.gauge", bar(bandwidth_share), html("span", formatShare(bandwidth_share))) : rates[0] ?? DASH);
}

function winnerRow(facts, open) {
  const { winner, baseline, speedup } = facts;
  return html("tr.choosable", { onclick: open },
    html("td.problem", html("button.link", describe(facts.problem))),
    html("td.wide", winner ? configuration(facts.in_effect, baseline?.parameters) : badge("no variant worked", "bad"),
      markBadges(facts.marks), facts.warnings.length > 0 && badge("disturbed", "caution", facts.warnings.join("\n"))),
    html("td.number", { "data-label": "Time" }, winner ? timing(winner) : DASH),
    html("td.number.strong", { "data-label": "Speed-up", title: baseline && `The baseline takes ${formatTime(baseline.time_us)}` },
      speedup ? formatRatio(speedup) : DASH),
    bandwidthCell(facts),
    html("td.number.muted", { "data-label": "Searched" }, facts.searched));
}

/** `open(space, problem)` takes their positions. */
function winnersTable(device, open) {
  const groups = device.spaces.map((space, spaceAt) => html("tbody",
    html("tr.group", html("th", { colspan: 6 }, html("span.caption", html("b", space.name), space.description))),
    space.problems.map((facts, problemAt) => winnerRow(facts, () => open(spaceAt, problemAt)))));
  const aboveCopy = device.spaces.some((space) => space.problems.some((facts) => facts.bandwidth_share > 1));
  return [
    html("section.card.flush.stacking.winners",
      table(["Problem", "Winner", ">Time", ">Speed-up", ">Bandwidth", ">Searched"], groups)),
    html("p.hint", "Speed-up is over the baseline, and bold values differ from it. ± is the interquartile range. ",
      "Bandwidth is the bytes that must move, as a share of a large copy's rate",
      aboveCopy ? ". That is no hard limit: data that stays in L2 can pass it." : "."),
  ];
}

function guestLine({ winner_of, status, time_us, ratio, retimed }) {
  const outcome = !status ? html("span.muted", "not measured")
    : !ratio ? badge(status, "bad")
    : html("b", { title: formatTime(time_us) }, ratio === 1 ? "no loss" : formatChange(ratio), screened(retimed));
  return html("", html("span.muted", `${winner_of}: `), outcome);
}

function acrossView(crossings) {
  const groups = crossings.map(({ space, problem, devices }) => html("tbody",
    html("tr.group", html("th", { colspan: 4 }, html("span.caption", html("b", space), describe(problem)))),
    devices.map((side, at) => html("tr",
      html("td.problem", side.device),
      html("td.wide", configuration(side.in_effect, devices[at ? 0 : 1].winner.parameters), markBadges(side.marks)),
      html("td.number", { "data-label": "Time" }, timing(side.winner)),
      html("td.number.rest", { "data-label": "With the winner of" }, side.others.map(guestLine))))));
  return [
    html("h1", "Across devices"),
    html("p.lead", "Each device's winner, and how much more time it takes with another's."),
    html("section.card.flush.stacking", table(["Device", "Winner", ">Time", ">With the winner of"], groups)),
    html("p.hint", "Bold values differ between devices. ", SCREENING_HINT),
  ];
}

function againstView({ threshold, changes }) {
  const tone = ({ regression, change }) => (regression ? "bad" : { faster: "good", same: "plain" }[change] ?? "caution");
  const regressions = changes.filter((change) => change.regression).length;
  const rows = changes.map((one) => html("tr",
    html("td.problem", html("b", one.space), ` ${describe(one.problem)}`),
    html("td.wide", one.device),
    html("td.number", { "data-label": "Before" }, timing({ ...one.before, retimed: true })),
    html("td.number", { "data-label": "Now" }, one.after ? timing({ ...one.after, retimed: !one.provisional }) : DASH),
    html("td.number.strong", { "data-label": "Change" }, one.after ? formatChange(one.after.time_us / one.before.time_us) : DASH),
    html("td.number", badge(one.change, tone(one)))));
  return [
    html("h1", regressions ? plural(regressions, "regression") : "No regression"),
    html("p.lead", `Winners against the older cache. A change counts beyond both ${formatShare(threshold)} and the noise.`),
    html("section.card.flush.stacking", table(["Problem", "Device", ">Before", ">Now", ">Change", ">Verdict"], html("tbody", rows))),
    changes.some((one) => one.provisional) && html("p.hint", SCREENING_HINT),
  ];
}
