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
    /** @type {(LivePoint | ProcessPoint)[]} where the pointer and the arrow keys can land */
    this.points = data.live.length > 0 ? data.live : data.process;
    /** @type {LivePoint | ProcessPoint | undefined} */
    this.current = undefined;
    /** @type {number | null} */
    this.dragStart = null;
    this.chart = this.draw();
    this.showLegend();
    this.listen();
  }

  /** @param {Address} address */
  keepIn(address) {
    const ends = () => [this.range.from, this.range.to].map((time) => Number(time.toFixed(3)));
    address.keep(
      "ms",
      () => (this.range === this.whole ? "" : ends().join("-")),
      (value) => {
        const [from, to] = value.split("-").map(parseFloat);
        if (Number.isFinite(from + to)) this.zoom((from + to) / 2, to - from);
        else this.zoom(0, Infinity);
      },
    );
    address.keep(
      "gc",
      () => String(this.chosen?.gc ?? ""),
      (value) => {
        this.chosen = this.snapshots.find(({ gc }) => String(gc) === value) ?? null;
        this.current = this.pointOf(this.chosen);
        this.draw();
      },
    );
  }

  /** @param {Snapshot | null} snapshot */
  pointOf(snapshot) {
    return this.data.live.find(({ gc }) => gc === snapshot?.gc);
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
        pauses?.some((pause) => pause.forced)
          ? legendEntry("forced", "forced by the profiler")
          : null,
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
    this.zoom(this.current?.time_ms ?? (from + to) / 2, (to - from) * factor);
  }

  /** @param {Snapshot | undefined} snapshot */
  choose(snapshot) {
    if (!snapshot) return;
    this.chosen = snapshot;
    this.current = this.pointOf(snapshot);
    if (this.chart.shows(snapshot.time_ms)) this.draw();
    else this.zoomBy(1);
    this.onChoice(snapshot);
  }

  /**
   * Moves by keyboard. The flame graph follows, if the point has a snapshot.
   * @param {LivePoint | ProcessPoint | undefined} point
   */
  visit(point) {
    if (!point) return;
    this.current = point;
    this.choose(this.snapshots.find(({ gc }) => "gc" in point && gc === point.gc));
    if (!this.chart.shows(point.time_ms)) this.zoomBy(1);
    const { left, top } = this.container.getBoundingClientRect();
    this.explain(point, left + this.chart.xOf(point.time_ms), top + LIVE_LANE.top);
    byId("timeline-point").textContent = byId("tooltip").innerText;
  }

  /** @param {1 | -1} step */
  visitNeighbour(step) {
    const { points, current } = this;
    this.visit(
      current ? points[points.indexOf(current) + step] : this.shownPoints().at(step > 0 ? 0 : -1),
    );
  }

  /** @param {1 | -1} step */
  visitSnapshot(step) {
    const now = this.current?.time_ms ?? -step * Infinity;
    const ahead = this.snapshots.filter(({ time_ms }) => step * (time_ms - now) > 0);
    this.visit(this.pointOf(ahead.at(step > 0 ? 0 : -1) ?? null));
  }

  /** Those in the range; all, if it has none. */
  shownPoints() {
    const shown = this.points.filter(({ time_ms }) => this.chart.shows(time_ms));
    return shown.length > 0 ? shown : this.points;
  }

  /** @param {PointerEvent} event */
  timeOf(event) {
    return this.chart.timeAt(event.x - this.container.getBoundingClientRect().left);
  }

  /**
   * @param {LivePoint | ProcessPoint} point
   * @param {number} x in the window
   * @param {number} y
   */
  explain(point, x, y) {
    this.chart.pointAt(this.chart.shows(point.time_ms) ? point : null);
    const mark = this.data.marks.filter(({ time_ms }) => time_ms <= point.time_ms).pop();
    const since = mark ? element("p", "caption", `since the mark ${mark.name}`) : null;
    const time = formatTime(point.time_ms);
    const sizes = [
      legendEntry("heap", "heap capacity", formatBytes(point.heap_bytes)),
      legendEntry("rss", "RSS", formatBytes(point.rss_bytes)),
    ];
    if (!("gc" in point)) return showTooltip(x, y, element("p", "", `At ${time}`), since, ...sizes);

    const rest = point.by_type.reduce((left, bytes) => left - bytes, point.live_bytes);
    const types = this.data.types.map((type, band) =>
      legendEntry(band, type, formatBytes(point.by_type[band])),
    );
    const moment = `After collection ${point.gc}${point.kind ? ` (${point.kind})` : ""}`;
    const pause = point.forced ? "pause, forced by the profiler" : "pause";
    showTooltip(
      x,
      y,
      element("p", "", element("strong", "", moment), ` at ${time}`),
      since,
      legendEntry("rest", "other types", formatBytes(rest)),
      ...types.reverse(),
      element("hr", ""),
      legendEntry("live", "live", formatBytes(point.live_bytes)),
      ...sizes,
      point.kind &&
        legendEntry(point.forced ? "forced" : point.kind, pause, formatTime(point.pause_ms)),
    );
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const point = nearest(this.shownPoints(), this.timeOf(event));
    if (point) this.explain(point, event.x, event.y);
  }

  leave() {
    this.chart.pointAt(null);
    hideTooltip();
  }

  /** @param {PointerEvent} event */
  finishDrag(event) {
    const [from, to] = [this.dragStart, this.timeOf(event)];
    this.dragStart = null;
    if (from === null) return;
    this.chart.place(this.chart.selection, null);
    if (Math.abs(this.chart.xOf(to) - this.chart.xOf(from)) < LEAST_DRAG_PIXELS) {
      this.choose(nearest(this.snapshots, to));
      this.hover(event);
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
      this.hover(event);
      if (this.dragStart === null) return;
      this.chart.place(this.chart.selection, { from: this.dragStart, to: this.timeOf(event) });
    });
    container.addEventListener("pointerup", (event) => this.finishDrag(event));
    container.addEventListener("pointerleave", () => {
      this.dragStart = null;
      this.chart.place(this.chart.selection, null);
      this.leave();
    });
    container.addEventListener("blur", () => this.leave());
    const reset = () => {
      this.zoom(0, Infinity);
      hideTooltip();
    };
    byId("timeline-reset").addEventListener("click", reset);
    bindKeys(container, {
      ArrowLeft: () => this.visitNeighbour(-1),
      ArrowRight: () => this.visitNeighbour(1),
      PageUp: () => this.visitSnapshot(-1),
      PageDown: () => this.visitSnapshot(1),
      Home: () => this.visit(this.points.at(0)),
      End: () => this.visit(this.points.at(-1)),
      Enter: () =>
        this.visit(this.pointOf(nearest(this.snapshots, this.current?.time_ms ?? 0) ?? null)),
      "+": () => this.zoomBy(1 / 2),
      "=": () => this.zoomBy(1 / 2),
      "-": () => this.zoomBy(2),
      Escape: reset,
    });
    redrawOnResize(container, () => this.draw());
  }
}
