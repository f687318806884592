// The table of all trials. Only the rows in view exist as elements, so its size hardly matters.

// A row is a list of numbers, as html.cpp writes it. From VALUES on, each is a position in its
// column's values, or -1.
const [PROBLEM, STATUS, FLAGS, MESSAGE, METHOD, TIME, SPREAD, REGISTERS, SHARED, LOCAL, OCCUPANCY, VALUES] = Array(12).keys();
const [VALIDATED, STALE, RETIMED, WINNER] = [1, 2, 4, 8];
const ROW_HEIGHT = 30;
const ROWS_IN_VIEW = 16;

const isOk = (row) => row[STATUS] === 0;

function marksOf(row) {
  const flags = row[FLAGS];
  return [flags & WINNER && "winner", flags & STALE && "stale", isOk(row) && !(flags & VALIDATED) && "unvalidated"].filter(Boolean);
}

function compareValues(a, b) {
  if (typeof a !== typeof b) return typeof a < typeof b ? -1 : 1;
  return a < b ? -1 : a > b ? 1 : 0;
}

/** A column whose cells are positions in a list. */
function listedColumn(name, slot, values) {
  const ranks = [];
  [...values.keys()].sort((a, b) => compareValues(values[a], values[b])).forEach((at, rank) => (ranks[at] = rank));
  return {
    name, slot, values,
    order: (row) => ranks[row[slot]] ?? NaN,
    cell: (row) => String(values[row[slot]] ?? DASH),
    width: values.reduce((most, value) => Math.max(most, String(value).length), 0),
    isNumber: values.every((value) => typeof value === "number"),
  };
}

/** `order` gives NaN where a row has no such number. */
function numberColumn(name, width, order, format) {
  return { name, width, order, isNumber: true, cell: (row) => (Number.isNaN(order(row)) ? DASH : format(order(row))) };
}

function columnsOf({ columns, problems, statuses }, rows) {
  const status = listedColumn("status", STATUS, statuses);
  const onGpu = rows.some((row) => row[REGISTERS] > 0);
  const resource = (slot, factor = 1) => (row) => (row[REGISTERS] > 0 ? row[slot] * factor : NaN);
  return [
    { ...numberColumn("time", 8, (row) => (isOk(row) ? row[TIME] : NaN), formatTime), isTime: true },
    {
      ...status,
      width: rows.some((row) => row[FLAGS] & STALE || (isOk(row) && !(row[FLAGS] & VALIDATED))) ? 22 : 14,
      cell: (row) => [isOk(row) ? "ok " : badge(status.cell(row), "bad"),
        marksOf(row).map((mark) => badge(mark, mark === "winner" ? "good" : "caution", MARKS[mark]))],
    },
    ...columns.map(({ name, values }, at) => listedColumn(name, VALUES + at, values)),
    onGpu && numberColumn("regs", 4, resource(REGISTERS), String),
    onGpu && numberColumn("shared", 7, resource(SHARED), formatCount),
    onGpu && numberColumn("spill", 5, resource(LOCAL), formatCount),
    onGpu && numberColumn("occupancy", 4, resource(OCCUPANCY, 100), (percent) => formatShare(percent / 100)),
    problems.length > 1 && listedColumn("problem", PROBLEM, problems.map(describe)),
  ].filter(Boolean);
}

const OPERATORS = {
  "=": (a, b) => a === b, "==": (a, b) => a === b, "!=": (a, b) => a !== b,
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
};

const lowered = new WeakMap();

/** Kept, because the messages can be megabytes and each keystroke searches them. */
function inLowerCase(values) {
  if (!lowered.has(values)) lowered.set(values, values.map((value) => String(value).toLowerCase()));
  return lowered.get(values);
}

/** A term such as `TILE>=32` or `time<2ms`, or else a word to find in values, marks and messages. */
function termTest(term, columns, messages) {
  const [, name, operator, operand] = term.match(/^(\w+)(==|!=|<=|>=|=|<|>)(.*)$/) ?? [];
  const column = columns.find((one) => one.name === name) ?? columns.find((one) => one.name.toLowerCase() === name?.toLowerCase());
  if (column && operand === "") return () => true;
  if (column) {
    const holds = OPERATORS[operator];
    const unit = !column.isTime ? 1 : /ms$/.test(operand) ? 1e3 : /\ds$/.test(operand) ? 1e6 : 1;
    const number = parseFloat(operand) * unit;
    if (!column.values) return (row) => holds(column.order(row), number);
    const passes = column.values.map((value) =>
      (typeof value === "number" ? holds(value, number) : holds(String(value).toLowerCase(), operand.toLowerCase())));
    return (row) => passes[row[column.slot]];
  }
  const word = term.toLowerCase();
  const lists = [...columns.filter((one) => one.values), { slot: MESSAGE, values: messages }]
    .map(({ slot, values }) => [slot, inLowerCase(values).map((text) => text.includes(word))]);
  const isMark = ["winner", "stale", "unvalidated"].includes(word);
  return (row) => lists.some(([slot, passes]) => passes[row[slot]]) || (isMark && marksOf(row).includes(word));
}

function shellWord(word) {
  return /^[\w=,./:+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

class TrialTable {
  constructor(id, space) {
    Object.assign(this, JSON.parse(document.getElementById(id).textContent));
    this.space = space;
    this.columns = columnsOf(this.lists, this.rows);
    this.order = { column: this.columns[0], direction: 1 };
    this.status = -1;
    this.build();
    this.sort();
  }

  build() {
    const { statuses, problems } = this.lists;
    const example = this.lists.columns.slice(0, 1).map(({ name, values }) => `${name}=${values[0]} `);
    this.search = html("input", { type: "search", "aria-label": "Filter", placeholder: `Filter: ${example}time<20us`, oninput: () => this.filter() });
    this.everyProblem = html("input", { type: "checkbox", onchange: () => this.filter() });
    this.count = html("span.hint.count", { role: "status" });
    this.headings = this.columns.map((column) =>
      html(column.isNumber ? ".number" : "", { role: "columnheader" }, html("button", { onclick: () => this.sortBy(column) }, column.name)));
    this.body = html(".rows", { role: "rowgroup" });
    this.detail = html(".detail");
    const widths = this.columns.map(({ name, width }) => Math.min(Math.max(width + 3, name.length + 4), 48));
    this.frame = html(".grid", {
      role: "table", tabindex: 0, onscroll: () => this.draw(),
      style: `--row:${ROW_HEIGHT}px;max-height:${ROW_HEIGHT * (ROWS_IN_VIEW + 1)}px;` +
        `--columns:${widths.map((width) => `minmax(${width}ch,${width}fr)`).join(" ")};--width:${widths.reduce((a, b) => a + b)}ch`,
    }, html(".row.head", { role: "row" }, this.headings), this.body);
    const chooseStatus = (at) => {
      this.status = at - 1;
      this.filter();
    };
    this.element = card("Trials", "Choose a heading to sort, and a row for its details",
      html(".controls", this.search, choice("Status", ["any status", ...statuses], 0, chooseStatus),
        problems.length > 1 && html("label", this.everyProblem, " all problems"), this.count),
      this.frame, this.detail);
  }

  showProblem(problem) {
    this.problem = this.lists.problems.findIndex((one) => describe(one) === describe(problem));
    this.detail.replaceChildren();
    this.filter();
  }

  sortBy(column) {
    this.order = { column, direction: this.order.column === column ? -this.order.direction : 1 };
    this.sort();
    this.filter();
  }

  /** The sort is stable, so the previous order breaks ties. Rows with no value go last. */
  sort() {
    const { column, direction } = this.order;
    const keyed = this.rows.map((row) => {
      const key = column.order(row) * direction;
      return { row, key: Number.isNaN(key) ? Number.MAX_VALUE : key };
    });
    this.rows = keyed.sort((a, b) => a.key - b.key).map(({ row }) => row);
    this.headings.forEach((heading, at) =>
      heading.setAttribute("aria-sort", this.columns[at] !== column ? "none" : direction > 0 ? "ascending" : "descending"));
  }

  filter() {
    const terms = this.search.value.replace(/\s*([!=<>]=|[=<>])\s*/g, "$1").split(/[\s,]+/).filter(Boolean);
    const tests = terms.map((term) => termTest(term, this.columns, this.lists.messages));
    if (this.status >= 0) tests.unshift((row) => row[STATUS] === this.status);
    const inScope = this.everyProblem.checked ? this.rows : this.rows.filter((row) => row[PROBLEM] === this.problem);
    this.shown = inScope.filter((row) => tests.every((test) => test(row)));
    this.count.textContent = `${formatCount(this.shown.length)} of ${plural(inScope.length, "trial")}`;
    this.body.style.height = `${this.shown.length * ROW_HEIGHT}px`;
    this.frame.scrollTop = 0;
    this.draw();
  }

  draw() {
    const first = Math.max(Math.floor(this.frame.scrollTop / ROW_HEIGHT) - ROWS_IN_VIEW, 0);
    this.body.replaceChildren(...this.shown.slice(first, first + 3 * ROWS_IN_VIEW).map((row, at) =>
      html(row === this.chosen ? ".row.chosen" : ".row",
        { role: "row", style: `top:${(first + at) * ROW_HEIGHT}px`, onclick: () => this.choose(row) },
        this.columns.map((column) => html(column.isNumber ? ".number" : "", { role: "cell" }, column.cell(row))))));
  }

  choose(row) {
    const { columns, problems, methods, messages } = this.lists;
    const only = columns.flatMap(({ name, typed }, at) => (row[VALUES + at] < 0 ? [] : `${name}=${typed[row[VALUES + at]]}`));
    const facts = this.space.problems.find(({ problem }) => describe(problem) === describe(problems[row[PROBLEM]]));
    const round = row[FLAGS] & RETIMED ? "final round" : "screening";
    this.chosen = row;
    this.detail.replaceChildren(html("",
      isOk(row) && html("p", timing({ time_us: row[TIME], spread_us: row[SPREAD] }), html("span.hint", ` ${methods[row[METHOD]]} (${round})`)),
      messages[row[MESSAGE]] && html("pre", messages[row[MESSAGE]]),
      command(`${facts.command}${only.length ? ` --only ${shellWord(only.join())}` : ""} --fresh`)));
    this.draw();
  }
}
