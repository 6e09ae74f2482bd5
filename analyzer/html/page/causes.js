// What the page adds to the card of a cause: its size over time, and the way to its backtrace.

const SIZE_CHART = { width: 250, height: 104, left: 56, top: 8, bottom: 18 };

/** @param {Cause["sizes"]} sizes */
function sizeChart(sizes) {
  const { width, height, left, top, bottom } = SIZE_CHART;
  const end = sizes[sizes.length - 1].time_ms || 1;
  const most = largestOf(sizes.map((size) => size.bytes));
  const floor = height - bottom;
  const corners = sizes.map(
    ({ time_ms, bytes }) =>
      `${left + (time_ms / end) * (width - left)},${floor - (bytes / most) * (floor - top)}`,
  );
  const level = (/** @type {number} */ y, /** @type {string} */ label) => [
    shape("line", { x1: left, x2: width, y1: y, y2: y }),
    shape("text", { x: left - 6, y: y + 4 }, label),
  ];
  const label = `Its size over ${formatTime(end)}, up to ${formatBytes(most)}`;
  return shape(
    "svg",
    { class: "size-chart", width, height, role: "img", "aria-label": label },
    shape(
      "g",
      { class: "axes" },
      ...level(top, formatBytes(most)),
      ...level(floor, "0"),
      shape("text", { class: "time", x: left, y: height - 3 }, "0"),
      shape("text", { x: width, y: height - 3 }, formatTime(end)),
    ),
    shape("polyline", { points: corners.join(" ") }),
  );
}

/**
 * @param {HTMLElement} card
 * @param {Cause} cause
 * @param {((cause: Cause) => void) | undefined} onFind
 */
function adornCause(card, cause, onFind) {
  const { owner, sizes, frames } = cause;
  card.classList.add("card", "cause");
  if (owner === "library") card.firstElementChild?.append(element("span", "pill", "in a library"));
  card.append(
    element(
      "div",
      "evidence",
      sizes.length > 1 && sizes.some((size) => size.bytes > 0) ? sizeChart(sizes) : null,
      onFind && frames.length > 0 ? button("", () => onFind(cause), "Find in flame graph") : null,
    ),
  );
}
