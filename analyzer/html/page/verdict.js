// The top of the page: the verdict, how the run ended, and its totals.

/** @param {Diagnosis} diagnosis */
function headlineOf({ verdict, causes, cause_count }) {
  if (verdict !== "leak") return verdict === "none" ? "No leak" : "No verdict on leaks";
  const others = cause_count > 1 ? `, and ${countOf(cause_count - 1, "other cause")}` : "";
  const [{ kind, brief_type, subject }] = causes;
  return `Leak: ${kind === "managed" ? `${brief_type} keeps growing` : subject}${others}`;
}

/** @param {string} command */
function showCommand(command) {
  const brief = command.replace(/ --profile=heap-buddy\S*/, "");
  document.title = `${brief} – heap-buddy`;
  byId("command").textContent = brief;
  byId("command").title = command;
}

/** @param {Summary} summary */
function showRun(summary) {
  showCommand(summary.command_line ?? summary.file);

  const state = byId("state");
  const crashed = ["killed", "exited without shutdown"].includes(summary.state);
  state.classList.add(summary.complete ? "good" : crashed ? "bad" : "warning");
  /** @type {Record<string, string>} */
  const wordings = { complete: "exited normally", killed: "crashed or killed" };
  state.textContent = wordings[summary.state] ?? summary.state;

  const start = new Date(summary.start_unix_us / 1000).toJSON();
  const facts = [
    `Ran ${formatTime(summary.duration_ms)}`,
    summary.start_unix_us > 0 && start && `started ${start.slice(0, 19).replace("T", " ")} UTC`,
    summary.runtime_version,
    summary.collector,
    summary.pid && `pid ${summary.pid}`,
  ];
  byId("run").textContent = facts.filter(Boolean).join(" · ");
}

/**
 * @param {string} title
 * @param {number | null} exact
 * @param {(figure: number | null) => string} format
 * @param {string} detail
 */
function tile(title, exact, format, detail) {
  const figure = element("dd", "figure", format(exact));
  figure.title = formatCount(exact);
  return element("div", "card", element("dt", "", title), figure, element("dd", "caption", detail));
}

/** @param {PageData} page */
function showTotals({ summary, collections }) {
  // Only a normal exit ends with a major collection.
  const garbage = summary.complete ? "" : ", garbage too";
  const unproven = (summary.peak_live_bytes ?? 0) - (summary.peak_lower_bytes ?? 0);
  const peakMoment = summary.peak_at_end ? "at the end" : `after collection ${summary.peak_gc}`;
  const paused = collections.total.pause_ms;
  byId("totals").append(
    tile(
      "Allocated",
      summary.allocated_bytes,
      formatBytes,
      countOf(summary.allocated_objects, "object"),
    ),
    tile(
      "Live at peak",
      summary.peak_live_bytes,
      formatBytes,
      peakMoment + (unproven > 0 ? `; up to ${formatBytes(unproven)} is garbage` : ""),
    ),
    tile(
      "Live at end",
      summary.live_bytes,
      formatBytes,
      countOf(summary.live_objects, "object") + garbage,
    ),
    tile(
      "RSS at end",
      summary.rss_bytes || null,
      formatBytes,
      `heap capacity ${formatBytes(summary.heap_bytes)}`,
    ),
    tile(
      "Collections",
      summary.gcs,
      formatCount,
      summary.major_gcs === null ? "of unknown kinds" : `${formatCount(summary.major_gcs)} major`,
    ),
    tile(
      "Paused",
      paused,
      formatTime,
      paused === null
        ? "not in this log"
        : `${formatShare(paused, summary.duration_ms)} of the run`,
    ),
  );
}

/**
 * @param {Diagnosis} leaks
 * @param {string[]} remarks
 */
function showHeadline(leaks, remarks) {
  byId("headline").textContent = headlineOf(leaks);
  byId("evidence").textContent = [leaks.evidence, leaks.next_step].filter(Boolean).join(" ");
  const notes = new Set(remarks);
  notes.delete("");
  byId("notes").append(...[...notes].map((note) => element("p", "note", note)));
}

/** @param {DumpPageData} page */
function showDumpVerdict({ process, leaks }) {
  showHeadline(leaks, leaks.notes);
  showCommand(process.command_line);
  byId("state").hidden = true;
  byId("run").textContent = [
    `Dumped after ${formatTime(leaks.time_ms)}`,
    process.runtime_version,
    process.collector,
    `pid ${process.pid}`,
  ].join(" · ");
  const objects = countOf(leaks.heap_objects, "object");
  byId("totals").append(tile("Live", leaks.heap_bytes, formatBytes, objects));
  showCauses(leaks, null);
}

/**
 * @param {PageData} page
 * @param {(cause: Cause) => void} onFind
 */
function showVerdict(page, onFind) {
  const { summary, leaks, timeline, sites } = page;
  showHeadline(leaks, [...summary.notes, ...leaks.notes, timeline.remark, ...sites.omissions]);
  showRun(summary);
  showTotals(page);
  showCauses(leaks, onFind);
}
