// Building blocks. Data only ever enters the page as text nodes and attribute values.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** html("td.number", {title: "..."}, "text", [more, children]); the attributes are optional. */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  return fill(element, children[0]?.constructor === Object ? children.shift() : {}, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const DASH = "–";
const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const formatCount = (count) => grouped.format(count);
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatRatio = (ratio) => `${ratio.toFixed(ratio < 1.195 ? 2 : ratio < 9.95 ? 1 : 0)}×`;
const formatChange = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * ratio - 100).toFixed(1)}%`;
const formatRate = (rate) => (rate < 10 ? rate.toPrecision(2) : formatCount(rate));

function formatShare(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

function formatTime(us) {
  const [value, unit] = us < 999.5 ? [us, "µs"] : us < 999.5e3 ? [us / 1e3, "ms"] : [us / 1e6, "s"];
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

const pairs = (values) => Object.entries(values).map(([name, value]) => `${name}=${value}`);
const describe = (problem) => pairs(problem).join(", ") || "default";

/** What follows a time, or a ratio, that comes from screening and not from the final round. */
const screened = (retimed) => (retimed ? "" : "†");
const SCREENING_HINT = "† marks a screening time. It comes from a few samples, and is less exact than the final round's.";

function timing(trial) {
  const round = trial.retimed ? "final round" : "screening";
  const spread = trial.spread_us > 0 ? `± ${formatShare(Math.max(trial.spread_us / trial.time_us, 0.001))}` : "";
  return html("span.timing", { title: trial.method && `${trial.method} (${round})` },
    formatTime(trial.time_us), screened(trial.retimed), html("small", spread));
}

/** A configuration. The values that `other` has too are muted. */
function configuration(parameters, other = {}) {
  return html("span.values", Object.entries(parameters).map(([name, value]) => [
    html(other[name] === value ? "span.same" : "span", `${name}=`, html("b", String(value))), " ",
  ]));
}

const MARKS = {
  CPU: "Measured on the CPU, which says nothing of a GPU",
  stale: "Measured with a source or set-up that has changed since",
  unvalidated: "Not checked against a reference",
  blind: "A wrong result could have passed its check",
  provisional: "The best screening time of a run that did not finish",
};

const badge = (text, tone, title) => html(`span.badge.${tone}`, { title }, text);
const markBadges = (marks) => marks.map((mark) => badge(mark, "caution", MARKS[mark]));

function bar(share, colour) {
  const width = Math.max(0, Math.min(1, share)) * 100;
  const style = `width:${width.toFixed(1)}%;${colour ? `background:${colour}` : ""}`;
  return html("span.bar", html("span", { style }));
}

/** A heading that starts with ">" is of a column of numbers. */
function table(headings, ...bodies) {
  const heading = (text) => (text.startsWith(">") ? html("th.number", text.slice(1)) : html("th", text));
  return html(".scroll", html("table", html("thead", html("tr", headings.map(heading))), bodies));
}

function card(title, hint, ...content) {
  return html("section.card", html("h3", title), hint && html("p.hint", hint), content);
}

function choice(label, options, chosen, onChange) {
  const select = html("select", { "aria-label": label, onchange: () => onChange(Number(select.value)) },
    options.map((text, at) => html("option", { value: at, selected: at === chosen }, text)));
  return select;
}

function command(text) {
  const code = html("code", text);
  const copy = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(text).then(() => (button.textContent = "Copied"), () => {});
  };
  const button = html("button", { onclick: copy }, "Copy");
  return html(".command", code, button);
}

/** The first few items, and a button that brings the rest. */
function firstFew(items, count, render) {
  if (items.length <= count + 1) return items.map(render);
  const more = html("button.more", { onclick: () => more.replaceWith(...items.slice(count).map(render)) },
    `Show ${formatCount(items.length - count)} more`);
  return [items.slice(0, count).map(render), more];
}
