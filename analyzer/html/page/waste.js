// What could be freed without changing what the program does. Values never reach the page.

/** @param {WasteRow} row */
function wasteDetails(row) {
  const title = element("strong", "", row.title);
  return element(
    "div",
    "",
    element("p", "", title, `: ${formatCount(row.objects)} `, qualifiedName(row.readable_type)),
    element(
      "dl",
      "facts",
      ...fact("held by", element("code", "", row.held_by)),
      ...fact("allocated at", allocationSite(row)),
      ...fact("such as", element("code", "", `#${row.id}`)),
      ...fact("advice", row.advice),
    ),
  );
}

/**
 * @param {Listing<WasteRow> | undefined} waste
 * @param {Holders} holders of the same dump
 * @param {Address} address
 */
function showWaste(waste, holders, address) {
  const body = byId("waste-body");
  if (!waste) return body.append(...whyNoDump(holders));
  const caption = [waste.heading, ...waste.omissions, inspectAdvice(holders)].join(" ");
  body.append(
    ...waste.notes.map((note) => element("p", "note", note)),
    element("p", "caption", caption),
  );
  if (waste.rows.length === 0) return;
  const table = new SortableTable(body, {
    rows: waste.rows,
    noun: "finding",
    sortBy: "Wasted",
    firstRows: 5,
    columns: [
      { title: "Finding", text: (row) => row.title, render: wasteDetails },
      { title: "Wasted", figure: (row) => row.wasted_bytes, format: formatBytes },
    ],
  });
  table.keepIn(address, "waste");
}
