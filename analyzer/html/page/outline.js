// Lays out the analyzer's outlines. Their words and figures are those that a terminal gets.

const OPEN_CARDS = 4;

/**
 * @param {string} name in the URL
 * @param {TableData} table
 * @param {string} [sortBy]
 */
function reportTable(name, { noun, columns, rows, skipped }, sortBy) {
  const table = new SortableTable(name, {
    rows,
    noun,
    sortBy,
    columns: columns.map(({ title, is_text }, place) => ({
      title,
      isText: is_text,
      key: (/** @type {Cell[]} */ row) => row[place][1],
      show: (/** @type {Cell[]} */ row) =>
        is_text ? element("span", "", ...wrappable(row[place][0])) : row[place][0],
    })),
  });
  if (rows.length > FIRST_PAGE_ROWS) {
    const input = element("input", "");
    Object.assign(input, { type: "search", name, id: `${name}-filter` });
    input.placeholder = input.ariaLabel = `Filter ${noun}s`;
    table.element.prepend(input);
    table.filterBy(
      input,
      (text) => (row) => squeezed(row.map(([cell]) => cell).join("")).includes(squeezed(text)),
    );
  }
  if (skipped > 0)
    table.element.append(element("p", "caption", `(skipped ${countOf(skipped, noun)})`));
  return table.element;
}

/**
 * @param {string} key in the URL
 * @param {Fact} fact
 */
function factEntry(key, { label, is_prose, lines, backtrace }) {
  const shown = lines.map((line) => element("div", "", is_prose ? line : codeLine(line)));
  const whole = () => [frameList(backtrace.map(codeLine))];
  const value = backtrace.length > 0 ? [disclosure(key, shown, whole)] : shown;
  return [element("dt", "", label), element("dd", "", ...value)];
}

/**
 * @param {string} key in the URL
 * @param {Block} block
 */
function blockElement(key, { paragraphs, items, facts, table, number }) {
  if (facts.length > 0) {
    const lead = number > 0 ? element("span", "number", `${number}. `) : null;
    const title = element("h3", "", lead, ...wrappable(paragraphs[0]));
    const entries = facts.flatMap((fact, place) => factEntry(`${key}.${place}`, fact));
    return element("article", "finding", title, element("dl", "facts", ...entries));
  }
  const list = items.map((item) => element("li", "", ...wrappable(item)));
  return element(
    "div",
    "",
    ...paragraphs.map((text) => element("p", "", text)),
    list.length > 0 ? element("ul", "", ...list) : null,
    table && reportTable(key, table),
  );
}

/**
 * Cards past the first few are folded away together.
 * @param {string} key in the URL
 * @param {Block[]} blocks
 * @param {(block: Block, made: HTMLElement) => void} [adorn]
 */
function outlineElements(key, blocks, adorn) {
  const made = blocks.map((block, place) => {
    const one = blockElement(`${key}${place}`, block);
    adorn?.(block, one);
    return one;
  });
  const folded = made.filter((one) => one.matches(".finding")).slice(OPEN_CARDS);
  if (folded.length < 2) return made;
  const body = element("div", "outline", ...folded);
  const more = disclosure(`${key}-more`, [`${formatCount(folded.length)} more`], () => []);
  more.append(body);
  return made.flatMap((one) => (one === folded[0] ? [more] : folded.includes(one) ? [] : [one]));
}

/** @param {string[]} notes */
function noteElements(notes) {
  return notes.map((note) => element("p", "note", note));
}

/**
 * The outline goes beneath the section's title, and the notes at its end.
 * @param {string} id
 * @param {Section} section
 * @param {...HTMLElement} more
 */
function showSection(id, { command, blocks, notes }, ...more) {
  const title = byId(`${id}-title`);
  title.after(element("code", "command", command));
  title.parentElement?.after(element("div", "outline", ...outlineElements(id, blocks), ...more));
  byId(id).append(element("div", "outline", ...noteElements(notes)));
}
