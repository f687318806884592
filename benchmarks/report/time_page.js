// Times what a reader does to the table of trials, with layout, and leaves the times as the body.
{
  const $ = (selector) => document.querySelector(selector);
  const laidOut = () => document.body.offsetHeight && performance.now();
  const times = [`open ${Math.round(laidOut())} ms`];
  const time = (name, action) => {
    const start = laidOut();
    action();
    times.push(`${name} ${Math.round(laidOut() - start)} ms`);
  };
  $("input[type=checkbox]").click();
  time("sort", () => document.querySelectorAll(".head button")[4].click());
  time("scroll", () => {
    $(".grid").scrollTop = 1e6;
    $(".grid").dispatchEvent(new Event("scroll"));
  });
  time("filter", () => {
    $("input[type=search]").value = "shared BLOCK_X>=64";
    $("input[type=search]").dispatchEvent(new Event("input"));
  });
  document.body.textContent = times.join(", ");
}
