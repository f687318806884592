// The tabs. The address keeps the tab, workload and problem in view, as #0/2/1, so a link finds them.

const report = JSON.parse(document.getElementById("facts").textContent);

function remember(...positions) {
  try {
    history.replaceState(null, "", `#${positions.join("/")}`);
  } catch {
    // A sandboxed frame, such as a CI service's viewer, has no history.
  }
}

function deviceView(device, deviceAt, tabAt, [firstSpace = 0, firstProblem = 0]) {
  const tables = [];
  const chooser = html(".chooser");
  const body = html("");
  const details = html("section.details", chooser, body);
  const winners = winnersTable(device, (spaceAt, problemAt) => {
    choose(spaceAt, problemAt);
    details.scrollIntoView();
  });

  function show(spaceAt, problemAt) {
    const space = device.spaces[spaceAt];
    const facts = space.problems[problemAt];
    const focused = [...chooser.children].indexOf(document.activeElement);
    chooser.replaceChildren(html("h2", "Details"),
      choice("Workload", device.spaces.map(({ name }) => name), spaceAt, (at) => choose(at, 0)),
      choice("Problem", space.problems.map(({ problem }) => describe(problem)), problemAt, (at) => choose(spaceAt, at)));
    chooser.children[focused]?.focus();
    const trials = (tables[spaceAt] ??= new TrialTable(`trials-${deviceAt}-${spaceAt}`, space));
    trials.showProblem(facts.problem);
    body.replaceChildren(html("", problemDetails(space, facts), trials.element));
    winners[0].querySelector(".chosen")?.classList.remove("chosen");
    winners[0].querySelectorAll("tbody")[spaceAt].rows[problemAt + 1].classList.add("chosen");
  }

  function choose(spaceAt, problemAt) {
    show(spaceAt, problemAt);
    remember(tabAt, spaceAt, problemAt);
  }

  if (device.spaces[firstSpace]?.problems[firstProblem]) show(firstSpace, firstProblem);
  else show(0, 0);
  return [
    html("h1", device.name),
    html("p.lead", device.summary.join(" · ")),
    device.cpu && html("p.notice", "These are CPU times. They show which variants work, and say nothing of speed on a GPU."),
    winners,
    details,
  ];
}

const tabs = [
  report.against && { name: "Changes", view: () => againstView(report.against) },
  ...report.devices.map((device, at) => ({ name: device.name, view: (tabAt, place) => deviceView(device, at, tabAt, place) })),
  report.across_devices.length > 0 && { name: "Across devices", view: () => acrossView(report.across_devices) },
].filter(Boolean);

function openTab(tabAt, place) {
  const link = ({ name }, at) => html("a", { href: `#${at}`, "aria-current": at === tabAt && "page" }, name);
  document.getElementById("tabs").replaceChildren(...(tabs.length > 1 ? tabs.map(link) : []));
  document.getElementById("view").replaceChildren(html("", tabs[tabAt].view(tabAt, place)));
  document.title = `${tabs[tabAt].name} · Varitune report`;
}

function followAddress() {
  const [tabAt, ...place] = location.hash.slice(1).split("/").map(Number);
  openTab(tabs[tabAt] ? tabAt : 0, place);
}

addEventListener("hashchange", followAddress);
followAddress();
document.getElementById("footer").textContent = `Made by Varitune ${report.varitune}`;
