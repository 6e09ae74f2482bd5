// The causes of a leak, or what may be one, and the large structures that are none.

const OPEN_CAUSES = 4;

/** @type {Record<string, string>} */
const SITE_TERMS = {
  threads: "started at",
  assemblies: "loaded at",
  gc_handles: "created at",
  descriptors: "opened at",
};

/** @param {Cause} cause */
function sparkline({ sizes }) {
  const [width, height] = [136, 28];
  const span = sizes[sizes.length - 1].time_ms || 1;
  const most = Math.max(1, ...sizes.map((size) => size.bytes));
  const corners = sizes.map(
    ({ time_ms, bytes }) => `${(time_ms / span) * width},${height * (1 - bytes / most)}`,
  );
  const line = shape("polyline", { class: "bad", points: corners.join(" ") });
  return shape("svg", { class: "sparkline", width, height, "aria-hidden": "true" }, line);
}

/** @param {Cause} cause */
function sizeAndAge(cause) {
  const { retained_bytes: retained, average_age_seconds: age } = cause;
  const parts = [
    retained === null
      ? `${formatBytes(cause.live_bytes)} live`
      : `retains ${formatBytes(retained)}`,
    age !== null && `${formatTime(age * 1000)} old on average`,
    cause.remark,
  ];
  return parts.filter(Boolean).join("; ");
}

/**
 * @param {Cause} cause
 * @param {string} tone
 * @param {((cause: Cause) => void) | null} onFind
 */
function causeCard(cause, tone, onFind) {
  const title = element("h3", "", cause.subject);
  title.title = cause.readable_type;
  const rate = cause.bytes_per_second === null ? "" : `, ${formatRate(cause.bytes_per_second)}`;
  const growth = `${cause.estimated ? "about " : ""}+${formatBytes(cause.growth_bytes)}${rate}`;
  const holder = cause.held_by
    ? element("code", "", cause.held_by)
    : element("span", "caption", "unknown: no census or heap dump shows it");
  const [added] = cause.added_at;
  const isAddedElsewhere = added && added.line !== cause.own_frames[0]?.line;
  return element(
    "article",
    `card cause ${tone}`,
    element("div", "toolbar", title, element("span", "pill", growth)),
    element(
      "dl",
      "facts",
      ...(cause.held_by || cause.kind === "managed" ? fact("held by", holder) : []),
      ...(cause.finalizer ? fact("finalizer", frameLine(cause.finalizer)) : []),
      ...fact(SITE_TERMS[cause.kind] ?? "allocated at", allocationSite(cause)),
      ...(cause.native_entry ? fact("through", element("code", "", cause.native_entry)) : []),
      ...(isAddedElsewhere ? fact("added at", frameLine(added)) : []),
      ...fact("size, age", sizeAndAge(cause)),
      ...(cause.evidence.length > 0 ? fact("evidence", cause.evidence.join(" ")) : []),
      ...fact("advice", cause.advice ?? ""),
      ...fact("id", cause.owner === "own" ? cause.id : `${cause.id} (in a library)`),
    ),
    element(
      "div",
      "evidence",
      cause.sizes.length > 2 ? sparkline(cause) : null,
      onFind && button("", () => onFind(cause), "Find in flame graph"),
    ),
  );
}

/** @param {Cause} cause */
function nameOf(cause) {
  return `${cause.subject}${cause.held_by ? ` in ${cause.held_by}` : ""}`;
}

/**
 * @param {string} lead
 * @param {Cause[]} causes
 */
function footnotes(lead, causes) {
  return causes.map((one) =>
    element("p", "caption", `${lead}: ${nameOf(one)}, +${formatBytes(one.growth_bytes)}.`),
  );
}

/** @param {Diagnosis} diagnosis */
function boundedLines({ bounded, working_set }) {
  const lines = bounded.map(
    (one) => `${nameOf(one)}, ${formatBytes(one.live_bytes)}: ${one.remark}`,
  );
  if (working_set) {
    const size = formatBytes(working_set.bytes);
    lines.unshift(`a working set of ${size}; most is ${nameOf(working_set.largest)}`);
  }
  return lines.map((line) => element("p", "caption", `Large, but no leak: ${line}.`));
}

/**
 * @param {Diagnosis} diagnosis
 * @param {((cause: Cause) => void) | null} onFind
 */
function showCauses(diagnosis, onFind) {
  const isLeak = diagnosis.verdict === "leak";
  const cards = (isLeak ? diagnosis.causes : diagnosis.unproven).map((cause) =>
    causeCard(cause, isLeak ? "bad" : "warning", onFind),
  );
  const smaller = cards.splice(OPEN_CAUSES);
  byId("causes").append(...cards);
  if (smaller.length > 0) {
    const omissions = element("p", "caption", diagnosis.omissions.join(" "));
    const body = () => element("div", "", ...smaller, omissions);
    byId("causes").append(disclosure([`${formatCount(smaller.length)} more`], body));
  }
  if (isLeak) byId("causes").append(...footnotes("Also growing, but unproven", diagnosis.unproven));
  byId("causes").append(...footnotes("Too small to matter so far", diagnosis.minor));
  if (!isLeak) byId("causes").append(...boundedLines(diagnosis));
}
