// Names and backtraces as elements.

const PRUNED_FRAMES = "(pruned frames)";

/**
 * A whole name, with its namespaces in the background.
 * @param {string} name
 */
function qualifiedName(name, isMethod = false) {
  const parts = name.split(namespacesOf(name, isMethod));
  const dimmed = parts.map((part, index) =>
    index % 2 ? element("span", "namespace", part) : part,
  );
  return element("code", "qualified", ...dimmed);
}

/** @param {string} path */
function fileName(path) {
  return path.replace(/.*[/\\]/, "");
}

/** @param {Frame} frame */
function frameLine(frame) {
  const line = element("span", "frame", qualifiedName(frame.readable_method, true));
  if (frame.file !== null) {
    const place = element("span", "place", `${fileName(frame.file)}:${frame.line}`);
    place.title = frame.file;
    line.append(" ", place);
  }
  return line;
}

/**
 * What stands for the outermost frames, if they are not all there.
 * @param {Backtrace} backtrace
 */
function missingFrames(backtrace) {
  if (backtrace.overflow) return "(overflow: outer frames dropped past the max-contexts limit)";
  if (backtrace.truncated) return "(outer frames past the depth limit)";
  return backtrace.frames.length === 0 && !backtrace.pruned
    ? "(no frames: the runtime or the framework)"
    : null;
}

/** @param {Backtrace} backtrace */
function frameList(backtrace) {
  const missing = missingFrames(backtrace);
  return element(
    "ol",
    "frames",
    backtrace.pruned ? element("li", "place", PRUNED_FRAMES) : null,
    ...backtrace.frames.map((frame) => element("li", "", frameLine(frame))),
    missing === null ? null : element("li", "place", missing),
  );
}

/**
 * Closed, it shows the innermost frame of the program's own.
 * @param {Origin} origin
 */
function allocationSite(origin) {
  if (!origin.recorded) return element("span", "place", "(not recorded)");
  const [site] = origin.own_frames;
  if (!site) return element("span", "place", missingFrames(origin));
  return disclosure([frameLine(site)], () => frameList(origin));
}
