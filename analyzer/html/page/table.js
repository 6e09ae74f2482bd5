// A sortable table that shows its rows a page at a time.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {boolean} [isText]
 * @property {(row: Row) => string | number | null} key to sort by; null comes last in either order
 * @property {(row: Row) => Content} show
 */

const FIRST_PAGE_ROWS = 15;
const NEXT_PAGE_ROWS = 100;
const NARROWEST_COLUMN = 66;

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} figure
 * @param {(figure: number) => string} format
 * @returns {Column<Row>}
 */
function figureColumn(title, figure, format = formatCount) {
  return { title, key: figure, show: (row) => format(figure(row)) };
}

/** @template Row */
class SortableTable {
  /**
   * @param {string} name in the URL
   * @param {{rows: Row[], noun: string, columns: Column<Row>[], sortBy?: string}} contents
   *   Without `sortBy`, the rows start in the order given.
   */
  constructor(name, { rows, noun, columns, sortBy }) {
    this.rows = this.unsorted = rows;
    this.noun = noun;
    this.columns = columns;
    /** @type {Column<Row> | undefined} */
    this.sorted = undefined;
    this.descending = true;
    /** @type {(row: Row) => boolean} */
    this.isWanted = () => true;
    this.limit = FIRST_PAGE_ROWS;

    this.headers = columns.map((column) =>
      element(
        "th",
        column.isText ? "text" : "",
        button("", () => this.toggleOrder(column), column.title),
      ),
    );
    this.body = element("tbody", "");
    this.count = element("output", "caption");
    this.more = button("", () => this.showMore(), "Show more");
    const head = element("thead", "", element("tr", "", ...this.headers));
    this.table = element("table", "", head, this.body);
    this.foot = element("div", "table-foot", this.count, this.more);
    this.foot.hidden = rows.length <= FIRST_PAGE_ROWS;
    this.element = element("div", "table", this.table, this.foot);
    this.element.id = `${name}-table`;
    this.keepAs(name, sortBy ? `-${sortBy}` : "");
    this.element.addEventListener("fit", () => this.fit());
    redrawOnResize(this.element, () => this.fit());
  }

  /**
   * @param {string} name
   * @param {string} usualOrder
   */
  keepAs(name, usualOrder) {
    const order = () => (this.sorted ? `${this.descending ? "-" : ""}${this.sorted.title}` : "");
    const columnOf = (/** @type {string} */ value) =>
      this.columns.find(({ title }) => title === value.replace(/^-/, ""));
    const setOrder = (/** @type {string} */ value) => {
      const known = columnOf(value) ? value : usualOrder;
      this.sort(columnOf(known), known.startsWith("-"));
    };
    setOrder("");
    address.keep(`${name}-sort`, () => (order() === usualOrder ? "" : order()), setOrder);
    address.keep(
      `${name}-rows`,
      () => (this.limit === FIRST_PAGE_ROWS ? "" : String(this.limit)),
      (value) => {
        this.limit = Math.max(FIRST_PAGE_ROWS, parseInt(value) || 0);
        this.draw();
      },
    );
  }

  /**
   * @param {HTMLInputElement} input
   * @param {(text: string) => (row: Row) => boolean} testOf
   */
  filterBy(input, testOf) {
    input.addEventListener("input", () => {
      this.isWanted = testOf(input.value);
      this.limit = FIRST_PAGE_ROWS;
      this.draw();
    });
  }

  /** The button moves far down or vanishes, so the first new row takes the focus. */
  showMore() {
    const shown = this.limit;
    this.limit += NEXT_PAGE_ROWS;
    this.draw();
    const first = this.body.rows[shown];
    first.tabIndex = -1;
    first.focus();
  }

  /** @param {Column<Row>} column */
  toggleOrder(column) {
    this.sort(column, column === this.sorted ? !this.descending : !column.isText);
  }

  /**
   * @param {Column<Row> | undefined} column
   * @param {boolean} descending
   */
  sort(column, descending) {
    this.sorted = column;
    this.descending = descending;
    const keyed = this.unsorted.map((row) => ({ row, key: column ? column.key(row) : null }));
    keyed.sort(({ key: one }, { key: other }) =>
      one === null || other === null
        ? Number(one === null) - Number(other === null)
        : (descending ? -1 : 1) * (Number(one > other) - Number(one < other)),
    );
    this.rows = keyed.map(({ row }) => row);
    this.headers.forEach((header, place) => {
      if (this.columns[place] !== column) header.removeAttribute("aria-sort");
      else header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    });
    this.draw();
  }

  draw() {
    const wanted = this.rows.filter(this.isWanted);
    const shown = wanted.slice(0, this.limit);
    const largest = wanted.reduce((most, row) => Math.max(most, Number(this.sorted?.key(row))), 0);
    this.body.replaceChildren(
      ...shown.map((row) =>
        element("tr", "", ...this.columns.map((column) => this.cell(row, column, largest))),
      ),
    );
    this.more.hidden = shown.length === wanted.length;
    const all = countOf(wanted.length, this.noun);
    this.count.textContent = this.more.hidden ? all : `${formatCount(shown.length)} of ${all}`;
    this.fit();
  }

  /** Where the columns do not fit side by side, each row is folded into lines, and none is lost. */
  fit() {
    const room = this.element.clientWidth;
    if (room === 0) return;
    // A table that is briefly shorter would scroll the page.
    this.element.style.minHeight = `${this.element.offsetHeight}px`;
    this.table.className = "";
    this.table.classList.toggle("folded", this.table.offsetWidth > room);
    const figures = this.columns.length - Number(this.columns[0].isText === true);
    const lines = Math.ceil((figures * NARROWEST_COLUMN) / room);
    this.table.classList.toggle("labelled", lines > 1 && this.table.matches(".folded"));
    this.table.style.setProperty("--columns", String(Math.ceil(figures / lines)));
    this.element.style.minHeight = "";
  }

  /**
   * @param {Row} row
   * @param {Column<Row>} column
   * @param {number} largest figure of the sorted column
   */
  cell(row, column, largest) {
    const figure = column.key(row);
    const cell = element("td", column.isText ? "text" : figure ? "" : "nothing", column.show(row));
    cell.dataset.title = column.title;
    if (typeof figure !== "number") return cell;
    cell.title = formatCount(figure);
    if (column === this.sorted && largest > 0) cell.append(meter(Math.max(0, figure / largest)));
    return cell;
  }
}
