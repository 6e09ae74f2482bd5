// The tables of types and of backtraces.

/**
 * @template Row
 * @param {(row: Row, counter: keyof Counters) => number} read
 * @param {SiteData} data
 * @returns {Column<Row>[]}
 */
function counterColumns(read, { has_allocations, has_live }) {
  /** @type {(counter: keyof Counters) => (row: Row) => number} */
  const total = (counter) => (row) => read(row, counter);
  /** @type {(counter: keyof Counters) => (row: Row) => number} */
  const average = (counter) => (row) => read(row, counter) / read(row, "allocated_objects");
  const allocated = [
    figureColumn("Objects", total("allocated_objects")),
    figureColumn("Allocated", total("allocated_bytes"), formatBytes),
    figureColumn("Mean size", average("allocated_bytes"), formatBytes),
  ];
  const ages = [figureColumn("Mean age", average("allocated_age"), formatDecimal)];
  const live = [
    figureColumn("Live objects", total("live_objects")),
    figureColumn("Live", total("live_bytes"), formatBytes),
  ];
  if (!has_allocations) return live;
  return has_live ? [...allocated, ...ages, ...live] : allocated;
}

/**
 * @param {Section & {rows: TypeRow[]}} types
 * @param {SiteData} data
 */
function showTypes(types, data) {
  const backtraces = figureColumn("Backtraces", (/** @type {TypeRow} */ row) => row.backtraces);
  const table = new SortableTable("types", {
    rows: types.rows,
    noun: "type",
    sortBy: data.has_allocations ? "Allocated" : "Live",
    columns: [
      { title: "Type", isText: true, key: (row) => row.name, show: qualifiedName },
      ...counterColumns((/** @type {TypeRow} */ row, counter) => row[counter], data),
      ...(data.has_allocations ? [backtraces] : []),
    ],
  });
  table.filterBy(inputById("types-filter"), (text) => {
    const isWanted = nameSearch(withoutFigures(text));
    return (row) => hasName(row, isWanted);
  });
  showSection("types", types, table.element);
}

/** @param {Sites} sites */
function showBacktraces(sites) {
  /** @param {number} site */
  const show = (site) => {
    const frames = sites.backtrace(site);
    return disclosure(
      `site${site}`,
      [qualifiedName(sites.typeOf(site)), element("span", "innermost", frameLine(frames[0]))],
      () => [frameList(frames.map(frameLine))],
    );
  };
  const table = new SortableTable("backtraces", {
    rows: [...Array(sites.count).keys()],
    noun: "row",
    sortBy: sites.data.has_allocations ? "Allocated" : "Live",
    columns: [
      { title: "Type and site", isText: true, key: (site) => sites.typeOf(site).name, show },
      ...counterColumns(
        (/** @type {number} */ site, counter) => sites.data[counter][site],
        sites.data,
      ),
    ],
  });
  table.filterBy(inputById("backtraces-filter"), (text) => sites.search(text).hasSite);
  const { notes, pruning } = sites.data;
  const section = { ...sites.data, notes: [pruning, ...notes].filter(Boolean) };
  showSection("backtraces", section, table.element);
}
