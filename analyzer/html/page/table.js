// A sortable table that shows its rows a page at a time.

/**
 * A column has either text or a figure.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string} [text]
 * @property {(row: Row) => Node} [render] shows the text in another way
 * @property {(row: Row) => number | null} [figure]
 * @property {(figure: number) => string} [format] of the figure, if it is not a count
 * @property {(row: Row) => boolean} [isAside] such rows come last in either order, without a bar
 */

const FIRST_PAGE_ROWS = 15;
const NEXT_PAGE_ROWS = 100;

/** @template Row */
class SortableTable {
  /**
   * @param {HTMLElement} container
   * @param {{rows: Row[], noun?: string, columns: Column<Row>[], sortBy: string, firstRows?: number}} contents
   *   Without a noun, the table is too short to count its rows.
   */
  constructor(container, { rows, noun, columns, sortBy, firstRows = FIRST_PAGE_ROWS }) {
    this.rows = this.unsorted = rows;
    this.firstRows = firstRows;
    this.noun = noun ?? "row";
    this.columns = columns;
    this.sorted = columns.find((column) => column.title === sortBy) ?? columns[0];
    this.descending = !this.sorted.text;
    /** @type {(row: Row) => boolean} */
    this.isWanted = () => true;
    this.limit = firstRows;

    this.headers = columns.map((column) =>
      element(
        "th",
        column.text ? "text" : "",
        button("", () => this.sortBy(column), column.title),
      ),
    );
    this.body = element("tbody", "");
    this.count = element("output", "caption");
    this.more = button("", () => this.showMore(), "Show more");
    const head = element("thead", "", element("tr", "", ...this.headers));
    container.append(element("div", "scroller", element("table", "", head, this.body)));
    if (noun) container.append(element("div", "table-foot", this.count, this.more));
    this.sort();
  }

  /**
   * @param {Address} address
   * @param {string} name
   */
  keepIn(address, name) {
    const order = () => `${this.descending ? "-" : ""}${this.sorted.title}`;
    const [usualOrder, usualColumn] = [order(), this.sorted];
    address.keep(
      `${name}-sort`,
      () => (order() === usualOrder ? "" : order()),
      (value) => {
        const column = this.columns.find(({ title }) => title === value.replace(/^-/, ""));
        this.sorted = column ?? usualColumn;
        this.descending = (column ? value : usualOrder).startsWith("-");
        this.sort();
      },
    );
    address.keep(
      `${name}-rows`,
      () => (this.limit === this.firstRows ? "" : String(this.limit)),
      (value) => {
        this.limit = Math.max(this.firstRows, parseInt(value) || 0);
        this.draw();
      },
    );
  }

  /** @param {(row: Row) => boolean} isWanted */
  filter(isWanted) {
    this.isWanted = isWanted;
    this.limit = this.firstRows;
    this.draw();
  }

  showMore() {
    this.limit += NEXT_PAGE_ROWS;
    this.draw();
  }

  /** @param {Column<Row>} column */
  sortBy(column) {
    this.descending = column === this.sorted ? !this.descending : !column.text;
    this.sorted = column;
    this.sort();
  }

  sort() {
    const { text, figure, isAside } = this.sorted;
    const sign = this.descending ? -1 : 1;
    const keyed = this.unsorted.map((row) => ({ row, key: text?.(row) ?? figure?.(row) ?? -1 }));
    keyed.sort((one, other) => sign * (Number(one.key > other.key) - Number(one.key < other.key)));
    this.rows = keyed.map(({ row }) => row);
    if (isAside) this.rows.sort((one, other) => Number(isAside(one)) - Number(isAside(other)));
    for (const header of this.headers) header.removeAttribute("aria-sort");
    const header = this.headers[this.columns.indexOf(this.sorted)];
    header.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.draw();
  }

  draw() {
    const wanted = this.rows.filter(this.isWanted);
    const shown = wanted.slice(0, this.limit);
    const ranked = wanted.filter((row) => !this.sorted.isAside?.(row));
    const largest = ranked.reduce((most, row) => Math.max(most, this.sorted.figure?.(row) ?? 0), 0);
    this.body.replaceChildren(
      ...shown.map((row) =>
        element("tr", "", ...this.columns.map((column) => this.cell(row, column, largest))),
      ),
    );
    this.more.hidden = shown.length === wanted.length;
    const all = countOf(wanted.length, this.noun);
    this.count.textContent = this.more.hidden ? all : `${formatCount(shown.length)} of ${all}`;
  }

  /**
   * @param {Row} row
   * @param {Column<Row>} column
   * @param {number} largest figure of the sorted column
   */
  cell(row, column, largest) {
    if (column.text) return element("td", "text", column.render?.(row) ?? column.text(row));
    const figure = column.figure?.(row) ?? null;
    if (figure === null) return element("td", "nothing", "n/a");
    const isAside = column.isAside?.(row);
    const cell = element(
      "td",
      figure === 0 || isAside ? "nothing" : "",
      (column.format ?? formatCount)(figure),
    );
    cell.title = formatCount(figure);
    if (column === this.sorted && largest > 0 && !isAside) cell.append(meter(figure / largest));
    return cell;
  }
}
