// The tables of types and of backtraces.

/**
 * @template Row
 * @param {(row: Row, counter: keyof Counters) => number} read
 * @returns {Column<Row>[]}
 */
function counterColumns(read) {
  /** @type {(counter: keyof Counters) => (row: Row) => number} */
  const total = (counter) => (row) => read(row, counter);
  /** @type {(counter: keyof Counters) => (row: Row) => number} */
  const average = (counter) => (row) => read(row, counter) / read(row, "allocated_objects");
  return [
    { title: "Objects", figure: total("allocated_objects") },
    { title: "Allocated", figure: total("allocated_bytes"), format: formatBytes },
    { title: "Mean size", figure: average("allocated_bytes"), format: formatBytes },
    { title: "Mean age", figure: average("allocated_age"), format: formatDecimal },
    { title: "Live objects", figure: total("live_objects") },
    { title: "Live", figure: total("live_bytes"), format: formatBytes },
  ];
}

/**
 * @param {TypeRow[]} rows
 * @param {Address} address
 */
function showTypes(rows, address) {
  const table = new SortableTable(byId("types-table"), {
    rows,
    noun: "type",
    sortBy: "Allocated",
    columns: [
      {
        title: "Type",
        text: (row) => row.readable_type,
        render: (row) => qualifiedName(row.readable_type),
      },
      ...counterColumns((/** @type {TypeRow} */ row, counter) => row[counter]),
      { title: "Backtraces", figure: (row) => row.backtraces },
    ],
  });
  const filter = inputById("types-filter");
  filter.addEventListener("input", () => {
    const isWanted = nameSearch(filter.value);
    table.filter((row) => searchKeys(row.readable_type).some(isWanted));
  });
  address.keepInput("types", filter);
  table.keepIn(address, "types");
}

/**
 * @param {Sites} sites
 * @param {Address} address
 */
function showBacktraces(sites, address) {
  /** @param {number} site */
  const render = (site) => {
    const backtrace = sites.backtrace(site);
    const [innermost] = backtrace.frames;
    const known = innermost ? frameLine(innermost) : missingFrames(backtrace);
    const place = backtrace.pruned ? PRUNED_FRAMES : known;
    return disclosure(
      [qualifiedName(sites.typeName(site)), element("span", "innermost", place)],
      () => frameList(backtrace),
    );
  };
  const table = new SortableTable(byId("backtraces-table"), {
    rows: [...Array(sites.count).keys()],
    noun: "row",
    sortBy: "Allocated",
    columns: [
      { title: "Type and site", text: (site) => sites.typeName(site), render },
      ...counterColumns((/** @type {number} */ site, counter) => sites.data[counter][site]),
    ],
  });
  const filter = inputById("backtraces-filter");
  filter.addEventListener("input", () => table.filter(sites.search(filter.value).hasSite));
  address.keepInput("backtraces", filter);
  table.keepIn(address, "backtraces");
}
