// GC statistics: the advice and percentiles, where the pauses went, and the collections themselves.

/** @param {GcStatistics["phases"]} phases */
function phasePanel(phases) {
  const bar = element("div", "phases");
  const legend = element("div", "");
  phases.forEach(({ title, time, time_ms }, index) => {
    const piece = element("span", `series-${index}`);
    piece.style.flex = `${time_ms * 1000} 0 0`;
    bar.append(piece);
    legend.append(legendEntry(index, title, time));
  });
  return element(
    "div",
    "legend",
    element("p", "", "Where the time of all pauses went"),
    bar,
    legend,
  );
}

/** @param {GcStatistics} statistics */
function showCollections(statistics) {
  const { phases, table } = statistics;
  if (table.rows.length === 0) return showSection("collections", statistics);
  const panels = phases.length > 0 ? [phasePanel(phases)] : [];
  showSection("collections", statistics, ...panels, reportTable("collections", table, "Pause"));
}
