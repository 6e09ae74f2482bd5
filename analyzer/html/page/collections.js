// GC statistics: pause percentiles, where the pauses went, and the collections themselves.

/** @type {Record<string, string>} */
const PHASE_TITLES = {
  suspend: "waiting for threads",
  remembered_set: "remembered set",
  mark_copy: "mark and copy",
};

/** @param {PauseSummary[]} rows */
function percentilePanel(rows) {
  const panel = element("div", "");
  new SortableTable(panel, {
    rows,
    sortBy: "Pauses",
    columns: [
      { title: "Pauses", text: (row) => row.kind },
      { title: "Count", figure: (row) => row.count },
      { title: "Total", figure: (row) => row.total_ms, format: formatTime },
      { title: "Median", figure: (row) => row.p50_ms, format: formatTime },
      { title: "90%", figure: (row) => row.p90_ms, format: formatTime },
      { title: "99%", figure: (row) => row.p99_ms, format: formatTime },
      { title: "Longest", figure: (row) => row.max_ms, format: formatTime },
    ],
  });
  return panel;
}

/** @param {CollectionCost} total */
function phasePanel(total) {
  const parts = [
    ...Object.entries(total.phases_ms),
    /** @type {const} */ (["profiler", total.profiler_ms]),
  ];
  const bar = element("div", "phases");
  const legend = element("div", "");
  parts.forEach(([phase, time], index) => {
    const piece = element("span", `series-${index}`);
    piece.style.width = `${(100 * (time ?? 0)) / (total.pause_ms || 1)}%`;
    bar.append(piece);
    const swatch = element("span", `swatch series-${index}`);
    const figure = element("strong", "", formatTime(time));
    legend.append(element("span", "entry", swatch, PHASE_TITLES[phase] ?? phase, figure));
  });
  return element(
    "div",
    "legend phase-panel",
    element("h3", "", "Where the pauses went"),
    bar,
    legend,
  );
}

/** @param {CollectionRow} row */
function reasonOf({ reason, forced }) {
  return forced ? `${reason} (forced by the profiler)` : (reason ?? "n/a");
}

/**
 * @param {GcStatistics} statistics
 * @param {Address} address
 */
function showCollections({ heading, omissions, pauses, total, rows }, address) {
  const body = byId("collections-body");
  body.append(element("p", "caption", [heading, ...omissions].join(" ")));
  if (rows.length === 0) return;
  if (pauses) body.append(element("div", "panels", percentilePanel(pauses), phasePanel(total)));
  const table = new SortableTable(byId("collections-table"), {
    rows,
    noun: "collection",
    sortBy: pauses ? "Pause" : "Freed",
    columns: [
      { title: "GC", figure: (row) => row.gc, format: String },
      { title: "At", figure: (row) => row.time_ms, format: formatTime },
      { title: "Kind", text: (row) => row.kind ?? "n/a" },
      { title: "Reason", text: reasonOf },
      {
        title: "Pause",
        figure: (row) => row.pause_ms,
        format: formatTime,
        isAside: (row) => row.forced,
      },
      { title: "Profiler", figure: (row) => row.profiler_ms, format: formatTime },
      { title: "Freed", figure: (row) => row.freed_bytes, format: formatBytes },
      { title: "Promoted", figure: (row) => row.promoted_bytes, format: formatBytes },
      { title: "Pinned", figure: (row) => row.pinned_objects },
      { title: "Live after", figure: (row) => row.live_bytes, format: formatBytes },
    ],
  });
  table.keepIn(address, "collections");
}
