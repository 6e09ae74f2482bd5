// The top of the page: how the run ended, its totals, and the leak suspects.

const OPEN_SUSPECTS = 2;

/** @param {PageData} page */
function headlineOf({ summary, leaks: { conclusive, rows, skipped } }) {
  if (!conclusive) return `${formatBytes(summary.allocated_bytes)} allocated; no verdict on leaks`;
  if (rows.length === 0) return "No leak suspects";
  const count = countOf(rows.length + skipped, "leak suspect");
  return `${count}: ${withoutNamespaces(rows[0].type)} keeps growing`;
}

/** @param {Summary} summary */
function showRun(summary) {
  const command = summary.command_line ?? summary.file;
  const brief = command.replace(/ --profile=heap-buddy\S*/, "");
  document.title = `${brief} – heap-buddy`;
  byId("command").textContent = brief;
  byId("command").title = command;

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
 * @param {number[]} series
 * @param {number[]} times
 */
function sparkline(series, times) {
  const [width, height] = [136, 28];
  const span = times[series.length - 1] - times[0] || 1;
  const most = Math.max(1, ...series);
  const corners = series.map(
    (bytes, index) =>
      `${((times[index] - times[0]) / span) * width},${height * (1 - bytes / most)}`,
  );
  const line = shape("polyline", { class: "bad", points: corners.join(" ") });
  return shape("svg", { class: "sparkline", width, height, "aria-hidden": "true" }, line);
}

/**
 * Closed, it shows the innermost frame of the program's own.
 * @param {Suspect} suspect
 * @param {SiteData} sites
 */
function allocationSite(suspect, { methods, method_is_framework }) {
  const isOwn = (/** @type {Frame} */ frame) =>
    method_is_framework[methods.indexOf(frame.method)] === 0;
  const site = suspect.frames.find(isOwn) ?? suspect.frames[0];
  if (!site) return element("span", "place", missingFrames(suspect));
  return disclosure([frameLine(site)], () => frameList(suspect));
}

/** @param {Suspect} suspect */
function holderOf({ held_by }) {
  if (held_by) return element("code", "", held_by);
  const why = held_by === null ? "none of them is in the heap dump" : "unknown without a heap dump";
  return element("span", "caption", why);
}

/**
 * @param {PageData} page
 * @param {Suspect} suspect
 * @param {(suspect: Suspect) => void} onFind
 */
function suspectCard({ leaks, sites }, suspect, onFind) {
  const rate = suspect.bytes_per_second;
  const title = element(
    "h3",
    "",
    `${formatCount(suspect.live_objects)} ${withoutNamespaces(suspect.type)}, ${formatBytes(suspect.live_bytes)}`,
  );
  title.title = suspect.type;
  const growth =
    rate === null ? `grew ${formatBytes(suspect.growth_bytes)}` : `growing ${formatRate(rate)}`;
  return element(
    "article",
    "card suspect",
    element("div", "toolbar", title, element("span", "pill bad", growth)),
    element(
      "dl",
      "",
      element("dt", "", "allocated at"),
      element("dd", "", allocationSite(suspect, sites)),
      element("dt", "", "held by"),
      element("dd", "", holderOf(suspect)),
    ),
    element(
      "div",
      "evidence",
      sparkline(suspect.series, leaks.series_times_ms),
      button("", () => onFind(suspect), "Find in flame graph"),
    ),
  );
}

/**
 * @param {PageData} page
 * @param {(suspect: Suspect) => void} onFind
 */
function showSuspects(page, onFind) {
  const { rows, skipped, omissions } = page.leaks;
  const cards = rows.map((suspect) => suspectCard(page, suspect, onFind));
  const weaker = cards.splice(OPEN_SUSPECTS);
  byId("suspects").append(...cards);
  if (weaker.length === 0) return;
  const body = () => element("div", "", ...weaker, element("p", "caption", omissions.join(" ")));
  byId("suspects").append(disclosure([countOf(weaker.length + skipped, "weaker suspect")], body));
}

/**
 * @param {PageData} page
 * @param {(suspect: Suspect) => void} onFind
 */
function showVerdict(page, onFind) {
  const { summary, leaks, timeline, sites } = page;
  byId("headline").textContent = headlineOf(page);
  const notes = new Set([...summary.notes, ...leaks.notes, timeline.remark, ...sites.omissions]);
  notes.delete("");
  byId("notes").append(...[...notes].map((note) => element("p", "note", note)));
  showRun(summary);
  showTotals(page);
  showSuspects(page, onFind);
}
