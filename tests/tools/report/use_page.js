// Uses the page that formats_test.cpp makes as a reader would, and leaves the outcome as its body.
{
  const $ = (selector) => document.querySelector(selector);
  const $$ = (selector) => [...document.querySelectorAll(selector)];
  const faults = [];
  const expect = (what, got, want) => String(got) === want || faults.push(`${what}: ${got}, not ${want}`);
  const heading = (name) => $$(".head button").find((button) => button.textContent === name);
  const cells = (name) => $$(".rows .row").map((row) => row.children[$$(".head button").indexOf(heading(name))].textContent);
  const set = (control, value, event) => {
    control.value = value;
    control.dispatchEvent(new Event(event));
  };
  const filter = (text) => set($("input[type=search]"), text, "input");
  const showStatus = (name) => {
    const menu = $("select[aria-label=Status]");
    set(menu, [...menu.options].find((option) => option.text === name).value, "change");
  };
  const openTabNamed = (name) => {
    history.replaceState(null, "", $$("nav a").find((link) => link.textContent === name).hash);
    dispatchEvent(new Event("hashchange"));
  };

  expect("first tab", $("h1").textContent, "No regression");
  openTabNamed("Across devices");
  expect("loss", $("td.rest").textContent, "NVIDIA H200: +33.3%†");
  openTabNamed("NVIDIA H100 80GB HBM3");

  const texts = (selector) => $$(selector).map((element) => element.textContent);
  expect("the baseline's cause", texts(".reason h4"), "Bank conflicts about 50% of the gap");
  expect("its evidence", texts(".reason td"), "moved,3 MiB,0");
  expect("its line among its neighbours", texts(".listing .scroll > div > :first-child"), "5,6,7");
  expect("is marked, and stays text", texts(".blamed code")[0].includes("window.broken = 1<"), "true");
  set($("select[aria-label=Pair]"), 1, "change");
  expect("another pair", texts(".reason h4"), "Barriers ");
  expect("a roofline", $$(".roof").length, "1");
  expect("fastest first", cells("time").slice(0, 3), "3.00 µs,4.00 µs,4.20 µs");
  expect("only rows near the view exist", cells("time").length < 100, "true");
  $(".grid").scrollTop = 1e6;
  $(".grid").dispatchEvent(new Event("scroll"));
  expect("failures last", cells("status").at(-1), "fault");
  heading("time").click();
  expect("slowest first", cells("time")[0], "1.50 ms");
  heading("BLOCK").click();
  expect("sorted as numbers", cells("BLOCK").slice(0, 5), "32,32,64,64,128");

  filter("staging=shared BLOCK >= 128");
  expect("comparisons", cells("BLOCK"), "128,256");
  expect("count", $(".count").textContent, "2 of 508 trials");
  filter("time>1.4975ms");
  expect("times with a unit", cells("BLOCK"), "1498,1499");
  filter("address");
  expect("a word of a message", cells("status"), "fault");
  filter("");
  showStatus("fault");
  expect("status", cells("BLOCK"), "32");
  $(".rows .row").click();
  expect("command", $(".detail code").textContent,
    "tune --space scale.json --device 0 --problem n=1000 --only BLOCK=32,STAGING=shared --fresh");

  $$(".choosable").at(-1).click();
  expect("a 64-bit value", cells("SEED")[0], "18446744073709551615");
  expect("markup stays text", cells("<i>")[0].includes("window.broken = 1<"), "true");
  expect("and does not run", `${window.broken} ${$$("main script").length}`, "undefined 0");

  showStatus("compile_error");
  $(".rows .row").click();
  expect("a value with a comma", $(".detail code").textContent.includes('<i>="=cmd|'), "true");

  document.body.textContent = faults.join("\n") || "all checks held";
}
