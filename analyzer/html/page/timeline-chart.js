// Draws a stretch of the run in three lanes: live bytes by type or holder, the process, and pauses.

/** @typedef {{from: number, to: number}} TimeRange in milliseconds */
/** @typedef {{time_ms: number, pause_ms?: number, pause?: Pause | null}} Span */
/** @typedef {{top: number, height: number, ticks: number}} Lane */

const CHART = { left: 62, right: 12, height: 416 };
const LIVE_LANE = { top: 18, height: 204, ticks: 4 };
const SNAPSHOT_TOP = 226;
const PROCESS_LANE = { top: 260, height: 64, ticks: 2 };
const PAUSE_LANE = { top: 350, height: 42, ticks: 1 };
const NARROWEST_BAR = 2;
const MARK_LETTERS = 24;
const MARK_LETTER_WIDTH = 6.5;

/**
 * A collection lasts as long as its pause.
 * @param {Span} span
 */
function endOf({ time_ms, pause_ms, pause }) {
  return time_ms + (pause_ms ?? pause?.pause_ms ?? 0);
}

/**
 * Those in the range, and a neighbour on each side for lines to run to.
 * @template {Span} Item
 * @param {Item[]} points
 * @param {TimeRange} range
 */
function around(points, { from, to }) {
  return points.filter(
    (_, index) =>
      (points[index + 1] ?? points[index]).time_ms >= from &&
      (points[index - 1] ?? points[index]).time_ms <= to,
  );
}

/** @param {(number | null | undefined)[]} values */
function largestOf(values) {
  return values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);
}

class TimelineChart {
  /**
   * @param {TimelineData} data
   * @param {Stack} stack
   * @param {TimeRange} range
   * @param {number} width
   */
  constructor(data, stack, range, width) {
    this.range = range;
    this.plotWidth = Math.max(1, width - CHART.left - CHART.right);
    const frame = { x: CHART.left, width: this.plotWidth, height: CHART.height };
    // An inner <svg> clips what runs past the range.
    this.plot = shape("svg", {
      ...frame,
      viewBox: `${CHART.left} 0 ${this.plotWidth} ${CHART.height}`,
    });
    this.axes = shape("g", { class: "axes" });
    this.svg = shape("svg", { width, height: CHART.height }, this.axes, this.plot);
    this.drawTimeAxis();
    const start = { time_ms: 0, live_bytes: 0, bands: stack.names.map(() => 0) };
    const levelsOf = (/** @type {Stack} */ { points }) => around([start, ...points], range);
    this.liveY = (/** @type {number} */ bytes) => bytes;
    if (stack.points.length > 0) this.drawBands(levelsOf(stack), stack.names.length);
    else this.sayNothingWasCollected();
    this.drawProcess(around(data.process, range), levelsOf(data.by_type));
    this.pauses = data.pauses?.filter((pause) => this.showsAnyOf(pause)) ?? null;
    this.drawPauses(this.pauses);
    this.drawMarks(data.marks.filter((mark) => this.shows(mark.time_ms)));
    this.cursor = this.addBand("cursor");
    this.dot = this.svg.appendChild(shape("circle", { class: "dot" }));
    this.selection = this.addBand("selection");
  }

  /** @param {number} time */
  shows(time) {
    return time >= this.range.from && time <= this.range.to;
  }

  /** @param {Span} span */
  showsAnyOf(span) {
    return endOf(span) >= this.range.from && span.time_ms <= this.range.to;
  }

  /**
   * The longest pause whose bar is at that place.
   * @param {number} x
   * @param {number} y
   */
  pauseAt(x, y) {
    if (y < PAUSE_LANE.top || !this.pauses) return undefined;
    const bars = this.pauses.filter((one) => x >= this.xOf(one.time_ms) && x <= this.barEnd(one));
    return bars.sort((one, other) => other.pause_ms - one.pause_ms).at(0);
  }

  /** @param {Pause} pause */
  barEnd(pause) {
    return Math.max(this.xOf(pause.time_ms) + NARROWEST_BAR, this.xOf(endOf(pause)));
  }

  /** @param {number} time */
  xOf(time) {
    const { from, to } = this.range;
    return CHART.left + ((time - from) / (to - from)) * this.plotWidth;
  }

  /** @param {number} x */
  timeAt(x) {
    const { from, to } = this.range;
    return from + Math.min(1, Math.max(0, (x - CHART.left) / this.plotWidth)) * (to - from);
  }

  /** @param {string} className */
  addBand(className) {
    const height = PAUSE_LANE.top + PAUSE_LANE.height - LIVE_LANE.top;
    return this.plot.appendChild(shape("rect", { class: className, y: LIVE_LANE.top, height }));
  }

  /**
   * @param {Element} band the cursor or the selection
   * @param {TimeRange | null} range
   */
  place(band, range) {
    const [left, right] = range ? [this.xOf(range.from), this.xOf(range.to)] : [0, 0];
    band.setAttribute("x", String(Math.min(left, right) - 0.5));
    band.setAttribute("width", String(range ? Math.abs(right - left) + 1 : 0));
  }

  /** @param {Point | null} point */
  pointAt(point) {
    this.place(this.cursor, point && { from: point.time_ms, to: point.time_ms });
    this.dot.setAttribute("r", point?.live_bytes === undefined ? "0" : "4");
    if (point?.live_bytes === undefined) return;
    this.dot.setAttribute("cx", String(this.xOf(point.time_ms)));
    this.dot.setAttribute("cy", String(this.liveY(point.live_bytes)));
  }

  /**
   * Each has a line, and its name if one of three rows has room for it.
   * @param {Mark[]} marks
   */
  drawMarks(marks) {
    const rowEnds = [0, 0, 0];
    const bottom = PAUSE_LANE.top + PAUSE_LANE.height;
    for (const { time_ms, name } of marks) {
      const x = this.xOf(time_ms);
      this.svg.append(
        shape("path", { class: "mark-line", d: `M${x},${LIVE_LANE.top} V${bottom}` }),
      );
      const letters = [...name];
      const label =
        letters.length > MARK_LETTERS ? `${letters.slice(0, MARK_LETTERS - 1).join("")}…` : name;
      const width = label.length * MARK_LETTER_WIDTH + 8;
      const left = x + width > CHART.left + this.plotWidth ? x - width : x;
      const row = rowEnds.findIndex((end) => end <= left);
      if (row < 0) continue;
      rowEnds[row] = left + width;
      const at = { x: left < x ? x - 4 : x + 4, y: LIVE_LANE.top + 13 * (row + 1) };
      this.svg.append(
        shape("text", { class: "mark", "text-anchor": left < x ? "end" : "start", ...at }, label),
      );
    }
  }

  /**
   * @param {Snapshot[]} snapshots
   * @param {Snapshot | null} chosen
   */
  markSnapshots(snapshots, chosen) {
    for (const snapshot of snapshots.filter(({ time_ms }) => this.shows(time_ms))) {
      const x = this.xOf(snapshot.time_ms);
      const role = snapshot === chosen ? "chosen" : snapshot.peak ? "peak" : "";
      const d = `M${x},${SNAPSHOT_TOP} l4,7 h-8 z`;
      this.svg.append(shape("path", { class: `snapshot ${role}`, d, "data-gc": snapshot.gc }));
      if (snapshot.peak) {
        this.svg.append(
          shape("path", { class: "peak-line", d: `M${x},${LIVE_LANE.top} v${LIVE_LANE.height}` }),
          shape("text", { class: "peak-label", x, y: LIVE_LANE.top - 5 }, "peak"),
        );
      }
    }
    if (chosen) this.place(this.addBand("chosen"), { from: chosen.time_ms, to: chosen.time_ms });
  }

  sayNothingWasCollected() {
    const at = { class: "time", x: CHART.left + this.plotWidth / 2, y: LIVE_LANE.height / 2 };
    this.axes.append(shape("text", at, "No collection in this log shows what is live."));
  }

  drawTimeAxis() {
    const { from, to } = this.range;
    // Deep in a long run, a label has more parts: "1 h 20 min 3.25 s".
    const labelWidth = to > MINUTE && to > 50 * (to - from) ? 140 : 76;
    const step = timeStep(((to - from) * labelWidth) / this.plotWidth);
    for (let tick = Math.ceil(from / step); tick * step <= to; ++tick) {
      const at = { class: "time", x: this.xOf(tick * step), y: CHART.height - 6 };
      this.axes.append(shape("text", at, timeLabel(tick * step)));
    }
  }

  /**
   * Returns where a value lies in the lane.
   * @param {Lane} lane
   * @param {number} most
   * @param {number} step
   * @param {(value: number) => string} format
   */
  drawScale(lane, most, step, format) {
    const ticks = Math.max(1, Math.ceil(most / step));
    /** @param {number} value */
    const yOf = (value) => lane.top + lane.height * (1 - value / (ticks * step));
    for (let tick = 0; tick <= ticks; ++tick) {
      const y = Math.round(yOf(tick * step)) + 0.5;
      this.axes.append(
        shape("line", { x1: CHART.left, x2: CHART.left + this.plotWidth, y1: y, y2: y }),
        shape("text", { x: CHART.left - 8, y: y + 4 }, tick === 0 ? "0" : format(tick * step)),
      );
    }
    return yOf;
  }

  /**
   * @param {Lane} lane
   * @param {number} most
   */
  drawByteScale(lane, most) {
    return this.drawScale(lane, most, byteStep(most / (lane.ticks + 1)), byteLabel);
  }

  /**
   * @param {Lane} lane
   * @param {string} title
   */
  nameLane(lane, title) {
    this.axes.append(shape("text", { class: "lane", x: CHART.left, y: lane.top - 6 }, title));
  }

  /**
   * @template {Span} Item
   * @param {Item[]} points
   * @param {(point: Item) => number} yOf
   */
  outline(points, yOf) {
    return points.map((point) => `${this.xOf(point.time_ms).toFixed(1)},${yOf(point).toFixed(1)}`);
  }

  /**
   * @param {Level[]} points
   * @param {number} count
   */
  drawBands(points, count) {
    const yOf = this.drawByteScale(LIVE_LANE, largestOf(points.map((point) => point.live_bytes)));
    this.liveY = yOf;
    let floor = this.outline(points, () => yOf(0));
    for (let band = 0; band <= count; ++band) {
      const isRest = band === count;
      const ceiling = this.outline(points, ({ live_bytes, bands }) =>
        yOf(isRest ? live_bytes : bands.slice(0, band + 1).reduce((sum, bytes) => sum + bytes, 0)),
      );
      const corners = [...ceiling, ...floor.reverse()].join(" ");
      this.plot.append(
        shape("polygon", { class: `band series-${isRest ? "rest" : band}`, points: corners }),
      );
      floor = ceiling;
    }
  }

  /**
   * @param {Point[]} points
   * @param {Level[]} live
   */
  drawProcess(points, live) {
    const sizes = points.flatMap((point) => [point.heap_bytes, point.rss_bytes]);
    const most = Math.max(largestOf(sizes), largestOf(live.map((point) => point.live_bytes)));
    const yOf = this.drawByteScale(PROCESS_LANE, most);
    const hasRss = points.some((point) => point.rss_bytes !== null);
    this.nameLane(PROCESS_LANE, hasRss ? "Live, heap capacity and RSS" : "Live and heap capacity");
    /** @type {(name: string, corners: string[]) => void} */
    const addLine = (name, corners) =>
      this.plot.append(shape("polyline", { class: `series-${name}`, points: corners.join(" ") }));
    addLine(
      "live",
      this.outline(live, (point) => yOf(point.live_bytes)),
    );
    for (const name of /** @type {const} */ (["heap", "rss"])) {
      const measured = points.filter((point) => point[`${name}_bytes`] !== null);
      addLine(
        name,
        this.outline(measured, (point) => yOf(point[`${name}_bytes`] ?? 0)),
      );
    }
  }

  /** @param {Pause[] | null} pauses */
  drawPauses(pauses) {
    this.nameLane(PAUSE_LANE, pauses ? "Pauses" : "Pauses: not in this log");
    if (!pauses) return;
    // A pause that is not the program's own does not set the scale, and is cut off at the top.
    const own = pauses.filter((pause) => pause.kind !== "aside");
    const longest = largestOf((own.length > 0 ? own : pauses).map((pause) => pause.pause_ms)) || 1;
    const yOf = this.drawScale(PAUSE_LANE, longest, timeStep(longest), timeLabel);
    for (const kind of ["aside", "minor", "major"]) {
      const bars = pauses
        .filter((pause) => pause.kind === kind)
        .map((pause) => {
          const { time_ms, pause_ms } = pause;
          const width = this.barEnd(pause) - this.xOf(time_ms);
          const height = Math.min(PAUSE_LANE.height, Math.max(1, yOf(0) - yOf(pause_ms)));
          return `M${this.xOf(time_ms)},${yOf(0)} v${-height} h${width} v${height} z`;
        });
      this.plot.append(shape("path", { class: `band series-${kind}`, d: bars.join(" ") }));
    }
  }
}
