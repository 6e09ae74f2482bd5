// The timeline's legend, zoom, tooltip and choice of snapshot.

const LEAST_DRAG_PIXELS = 6;
const SHORTEST_RANGE_MS = 1;

/**
 * @template {{time_ms: number}} Point
 * @param {Point[]} points
 * @param {number} time
 * @returns {Point | undefined}
 */
function nearest(points, time) {
  const distance = (/** @type {Point} */ point) => Math.abs(point.time_ms - time);
  return points.reduce(
    (best, point) => (distance(point) < distance(best) ? point : best),
    points[0],
  );
}

/**
 * @param {string | number} series
 * @param {string} name
 * @param {string} [figure]
 */
function legendEntry(series, name, figure) {
  const entry = element(
    "span",
    "entry",
    element("span", `swatch series-${series}`),
    element("span", "name", withoutNamespaces(name)),
    figure === undefined ? null : element("strong", "", figure),
  );
  entry.title = name;
  return entry;
}

class Timeline {
  /**
   * @param {TimelineData} data
   * @param {Snapshot[]} snapshots
   * @param {(snapshot: Snapshot) => void} onChoice
   */
  constructor(data, snapshots, onChoice) {
    this.data = data;
    this.snapshots = snapshots;
    this.onChoice = onChoice;
    this.container = byId("timeline-chart");
    this.whole = { from: 0, to: Math.max(data.duration_ms, SHORTEST_RANGE_MS) };
    this.range = this.whole;
    /** @type {Snapshot | null} */
    this.chosen = null;
    /** @type {number | null} */
    this.dragStart = null;
    this.chart = this.draw();
    this.showLegend();
    this.listen();
  }

  /** @returns {TimelineChart} */
  draw() {
    this.chart = new TimelineChart(this.data, this.range, this.container.clientWidth);
    this.chart.markSnapshots(this.snapshots, this.chosen);
    this.container.replaceChildren(this.chart.svg);
    const { from, to } = this.range;
    const isWhole = this.range === this.whole;
    byId("timeline-range").textContent = isWhole ? "" : `${formatTime(from)} to ${formatTime(to)}`;
    byId("timeline-reset").toggleAttribute("disabled", isWhole);
    return this.chart;
  }

  showLegend() {
    const { types, process, pauses } = this.data;
    const hasRss = process.some((point) => point.rss_bytes !== null);
    byId("timeline-legend").append(
      element(
        "div",
        "",
        ...types.map((type, band) => legendEntry(band, type)),
        legendEntry("rest", "other types"),
      ),
      element(
        "div",
        "",
        legendEntry("live", "live"),
        legendEntry("heap", "heap capacity"),
        hasRss ? legendEntry("rss", "RSS") : null,
        pauses && legendEntry("minor", "minor pause"),
        pauses && legendEntry("major", "major pause"),
      ),
    );
  }

  /**
   * @param {number} middle
   * @param {number} wantedLength
   */
  zoom(middle, wantedLength) {
    const length = Math.max(wantedLength, SHORTEST_RANGE_MS);
    const from = Math.max(0, Math.min(middle - length / 2, this.whole.to - length));
    this.range = length >= this.whole.to ? this.whole : { from, to: from + length };
    this.draw();
  }

  /** @param {number} factor of the length shown */
  zoomBy(factor) {
    const { from, to } = this.range;
    this.zoom(this.chosen?.time_ms ?? (from + to) / 2, (to - from) * factor);
  }

  /** @param {Snapshot | undefined} snapshot */
  choose(snapshot) {
    if (!snapshot) return;
    this.chosen = snapshot;
    if (this.chart.shows(snapshot.time_ms)) this.draw();
    else this.zoomBy(1);
    this.onChoice(snapshot);
  }

  /** @param {number} step */
  chooseNeighbour(step) {
    const { snapshots, chosen } = this;
    this.choose(
      chosen ? snapshots[snapshots.indexOf(chosen) + step] : snapshots.at(step > 0 ? 0 : -1),
    );
  }

  /** @param {PointerEvent} event */
  timeOf(event) {
    return this.chart.timeAt(event.x - this.container.getBoundingClientRect().left);
  }

  /** @param {PointerEvent} event */
  explain(event) {
    const point = nearest(this.data.live, this.timeOf(event));
    if (!point) return;
    this.chart.place(this.chart.cursor, { from: point.time_ms, to: point.time_ms });
    const rest = point.by_type.reduce((left, bytes) => left - bytes, point.live_bytes);
    const types = this.data.types.map((type, band) =>
      legendEntry(band, type, formatBytes(point.by_type[band])),
    );
    const moment = `After collection ${point.gc}${point.kind ? ` (${point.kind})` : ""}`;
    showTooltip(
      event.x,
      event.y,
      element("p", "", element("strong", "", moment), ` at ${formatTime(point.time_ms)}`),
      legendEntry("rest", "other types", formatBytes(rest)),
      ...types.reverse(),
      element("hr", ""),
      legendEntry("live", "live", formatBytes(point.live_bytes)),
      legendEntry("heap", "heap capacity", formatBytes(point.heap_bytes)),
      legendEntry("rss", "RSS", formatBytes(point.rss_bytes)),
      point.kind && legendEntry(point.kind, "pause", formatTime(point.pause_ms)),
    );
  }

  /** @param {PointerEvent} event */
  finishDrag(event) {
    const [from, to] = [this.dragStart, this.timeOf(event)];
    this.dragStart = null;
    if (from === null) return;
    this.chart.place(this.chart.selection, null);
    if (Math.abs(this.chart.xOf(to) - this.chart.xOf(from)) < LEAST_DRAG_PIXELS) {
      this.choose(nearest(this.snapshots, to));
    } else {
      this.zoom((from + to) / 2, Math.abs(to - from));
    }
  }

  listen() {
    const { container } = this;
    container.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.dragStart = this.timeOf(event);
      container.setPointerCapture(event.pointerId);
    });
    container.addEventListener("pointermove", (event) => {
      this.explain(event);
      if (this.dragStart === null) return;
      this.chart.place(this.chart.selection, { from: this.dragStart, to: this.timeOf(event) });
    });
    container.addEventListener("pointerup", (event) => this.finishDrag(event));
    container.addEventListener("pointerleave", () => {
      this.dragStart = null;
      this.chart.place(this.chart.selection, null);
      this.chart.place(this.chart.cursor, null);
      hideTooltip();
    });
    const reset = () => this.zoom(0, Infinity);
    byId("timeline-reset").addEventListener("click", reset);
    bindKeys(container, {
      ArrowLeft: () => this.chooseNeighbour(-1),
      ArrowRight: () => this.chooseNeighbour(1),
      "+": () => this.zoomBy(1 / 2),
      "=": () => this.zoomBy(1 / 2),
      "-": () => this.zoomBy(2),
      Escape: reset,
    });
    redrawOnResize(container, () => this.draw());
  }
}
