// Whose the process's resident memory is.

/** @param {MemoryPart[] | null} parts */
function showMemory(parts) {
  if (parts === null) {
    const advice = "Record with 'heap-buddy run', or add native=on, to see where RSS is.";
    byId("memory-table").append(element("p", "caption", advice));
    return;
  }
  const formatChange = (/** @type {number | null} */ bytes) =>
    `${(bytes ?? 0) < 0 ? "-" : "+"}${formatBytes(Math.abs(bytes ?? 0))}`;
  new SortableTable(byId("memory-table"), {
    rows: parts,
    noun: "part",
    sortBy: "Resident",
    columns: [
      { title: "Part", text: (row) => row.part },
      { title: "Resident", figure: (row) => row.bytes, format: formatBytes },
      { title: "Growth", figure: (row) => row.growth_bytes, format: formatChange },
      { title: "At peak", figure: (row) => row.bytes_at_peak, format: formatBytes },
    ],
  });
}
