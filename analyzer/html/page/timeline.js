// The timeline's legend, zoom, tooltip and choice of snapshot.

const LEAST_DRAG_PIXELS = 6;
const SHORTEST_RANGE_MS = 1;

/**
 * @template {Span} Item
 * @param {Item[]} items
 * @param {number} time
 * @returns {Item | undefined}
 */
function nearest(items, time) {
  const distance = (/** @type {Item} */ item) => Math.max(item.time_ms - time, time - endOf(item));
  return items.reduce((best, item) => (distance(item) < distance(best) ? item : best), items[0]);
}

/**
 * @param {string | number} series
 * @param {Name | string} name
 * @param {string} [figure]
 */
function legendEntry(series, name, figure) {
  const entry = element(
    "span",
    "entry",
    element("span", `swatch series-${series}`),
    element("span", "name", typeof name === "string" ? name : name.brief),
    figure === undefined ? null : element("strong", "", figure),
  );
  if (typeof name !== "string") entry.title = name.name;
  return entry;
}

class Timeline {
  /**
   * @param {TimelineData} data
   * @param {Snapshot[]} snapshots
   * @param {FlameGraph} flameGraph
   */
  constructor(data, snapshots, flameGraph) {
    this.data = data;
    this.snapshots = snapshots;
    this.flameGraph = flameGraph;
    this.stack = data.by_type;
    this.container = byId("timeline-chart");
    this.whole = { from: 0, to: Math.max(data.duration_ms, SHORTEST_RANGE_MS) };
    this.range = this.whole;
    /** @type {Snapshot | null} */
    this.chosen = null;
    /** @type {Point | undefined} */
    this.current = undefined;
    /** @type {number | null} */
    this.dragStart = null;
    this.chart = this.draw();
    this.showLegend();
    this.listen();
    this.keepView();
  }

  /** @returns {Point[]} where the pointer and the arrow keys can land */
  get points() {
    return this.stack.points.length > 0 ? this.stack.points : this.data.process;
  }

  keepView() {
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
    if (!snapshot) return undefined;
    return (
      this.points.find(({ gc }) => gc === snapshot.gc) ?? nearest(this.points, snapshot.time_ms)
    );
  }

  /** @returns {TimelineChart} */
  draw() {
    this.chart = new TimelineChart(this.data, this.stack, this.range, this.container.clientWidth);
    this.chart.markSnapshots(this.snapshots, this.chosen);
    this.container.replaceChildren(this.chart.svg);
    const { from, to } = this.range;
    const isWhole = this.range === this.whole;
    byId("timeline-range").textContent = isWhole ? "" : `${formatTime(from)} to ${formatTime(to)}`;
    byId("timeline-reset").toggleAttribute("disabled", isWhole);
    return this.chart;
  }

  showLegend() {
    const { process, pauses } = this.data;
    const hasRss = process.some((point) => point.rss_bytes !== null);
    byId("timeline-legend").replaceChildren(
      element(
        "div",
        "",
        ...this.stack.names.map((name, band) => legendEntry(band, name)),
        legendEntry("rest", "all others"),
      ),
      element(
        "div",
        "",
        legendEntry("live", "live"),
        legendEntry("heap", "heap capacity"),
        hasRss ? legendEntry("rss", "RSS") : null,
        pauses && legendEntry("minor", "minor pause"),
        pauses && legendEntry("major", "major pause"),
        pauses?.some((pause) => pause.kind === "aside")
          ? legendEntry("aside", "forced by the profiler, or at shutdown")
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
    this.draw();
    this.flameGraph.showSnapshot(snapshot);
  }

  /**
   * Shows the flame graph of the nearest snapshot in the range.
   * @param {number} time
   */
  chooseNear(time) {
    const snapshot = nearest(
      this.snapshots.filter((one) => this.chart.showsAnyOf(one)),
      time,
    );
    if (!snapshot) {
      byId("timeline-range").textContent = "There is no snapshot (▲) in this range.";
      return;
    }
    this.choose(snapshot);
    this.leave();
    this.flameGraph.reveal();
  }

  /**
   * Moves by keyboard. The flame graph follows, if the point has a snapshot.
   * @param {Point | undefined} point
   */
  visit(point) {
    if (!point) return;
    this.current = point;
    this.choose(this.snapshots.find(({ gc }) => gc === point.gc));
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
    const points = this.snapshots.map((snapshot) => this.pointOf(snapshot));
    const ahead = points.filter((point) => point && step * (point.time_ms - now) > 0);
    this.visit(ahead.at(step > 0 ? 0 : -1));
  }

  /** Those in the range; all, if it has none. */
  shownPoints() {
    const shown = this.points.filter((point) => this.chart.showsAnyOf(point));
    return shown.length > 0 ? shown : this.points;
  }

  /** @param {PointerEvent} event */
  timeOf(event) {
    return this.chart.timeAt(event.x - this.container.getBoundingClientRect().left);
  }

  /**
   * @param {Point} point
   * @param {number} x in the window
   * @param {number} y
   */
  explain(point, x, y) {
    this.chart.pointAt(this.chart.shows(point.time_ms) ? point : null);
    const mark = this.data.marks.filter(({ time_ms }) => time_ms <= point.time_ms).pop();
    const { moment, live_bytes, bands = [], pause } = point;
    /** @type {(series: string, name: string, bytes?: number | null) => HTMLElement | null} */
    const size = (series, name, bytes) =>
      typeof bytes === "number" ? legendEntry(series, name, formatBytes(bytes)) : null;
    const rest = live_bytes && bands.reduce((left, bytes) => left - bytes, live_bytes);
    showTooltip(
      x,
      y,
      element(
        "p",
        "",
        element("strong", "", moment ?? "The process"),
        ` at ${formatTime(point.time_ms)}`,
      ),
      mark ? element("p", "caption", `since the mark ${mark.name}`) : null,
      size("rest", "all others", rest),
      ...bands
        .map((bytes, band) => legendEntry(band, this.stack.names[band], formatBytes(bytes)))
        .reverse(),
      element("hr", ""),
      size("live", "live", live_bytes),
      size("heap", "heap capacity", point.heap_bytes),
      size("rss", "RSS", point.rss_bytes),
      pause ? legendEntry(pause.kind, pause.label, formatTime(pause.pause_ms)) : null,
    );
  }

  /** @param {PointerEvent} event */
  pauseUnder(event) {
    const { left, top } = this.container.getBoundingClientRect();
    return this.chart.pauseAt(event.x - left, event.y - top);
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const pause = this.pauseUnder(event);
    // A long run has bars for collections that have no point.
    const point = pause
      ? (this.points.find(({ gc }) => gc === pause.gc) ?? {
          time_ms: pause.time_ms,
          moment: `Collection ${pause.gc}`,
          pause,
        })
      : nearest(this.shownPoints(), this.timeOf(event));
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
      this.chooseNear(this.pauseUnder(event)?.time_ms ?? to);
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
    const byHolder = inputById("timeline-holders");
    if (!this.data.by_holder) byHolder.parentElement?.remove();
    byHolder.addEventListener("input", () => {
      this.stack = (byHolder.checked && this.data.by_holder) || this.data.by_type;
      this.current = undefined;
      this.draw();
      this.showLegend();
    });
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
      Enter: () => this.chooseNear(this.current?.time_ms ?? 0),
      "+": () => this.zoomBy(1 / 2),
      "=": () => this.zoomBy(1 / 2),
      "-": () => this.zoomBy(2),
      Escape: reset,
    });
    redrawOnResize(container, () => this.draw());
  }
}
