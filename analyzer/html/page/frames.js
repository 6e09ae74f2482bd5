// Names and backtraces as elements.

/** @typedef {Name & {place: string, path: string}} Frame its place is "Shop.cs:43", or empty */

// What stands for frames that a site lacks, by the root of its stack.
const MISSING_FRAMES = [
  "(no frames: the runtime or the framework)",
  "(outer frames past the depth limit)",
  "(overflow: outer frames dropped past the max-contexts limit)",
];
const PRUNED_FRAMES = "(pruned frames)";

/**
 * Each word with its dot, and each sign.
 * @param {string} name
 */
function partsOf(name) {
  return name.match(/[^.,<>()[\]\s]+\.?|./gsu) ?? [];
}

/**
 * Text that wraps at its spaces or, where a word is too long for that, between the word's parts.
 * @param {string} text
 * @param {(part: string) => Node | string} [show]
 */
function wrappable(text, show = (part) => part) {
  return text.split(/( )/).map((word, place) => {
    if (word === " ") return show(word);
    const parts = partsOf(word).flatMap((part) =>
      /^[,<]$|\D\.$/.test(part) ? [show(part), element("wbr", "")] : [show(part)],
    );
    return element("span", place > 0 ? "word" : "", ...parts);
  });
}

/**
 * A whole name. The parts that its brief form lacks are in the background.
 * @param {Name} name
 */
function qualifiedName({ name, brief }) {
  const kept = partsOf(brief);
  const show = (/** @type {string} */ part) =>
    part === kept[0] ? (kept.shift() ?? "") : element("span", "namespace", part);
  return element("code", "", ...wrappable(name, show));
}

/** @param {Frame} frame */
function frameLine(frame) {
  const line = element("span", "frame", qualifiedName(frame));
  if (frame.place !== "") {
    const place = element("span", "place", frame.place);
    place.title = frame.path;
    line.append(" ", place);
  }
  return line;
}

/**
 * A line of names from the analyzer, in which two spaces precede the source line.
 * @param {string} text
 */
function codeLine(text) {
  const [, name, place = ""] = /^(.*?)(?: {2}(\S.*:\d+))?$/s.exec(text) ?? [];
  return frameLine({ name, brief: name, place, path: "" });
}

/** @param {Node[]} lines */
function frameList(lines) {
  return element("ol", "frames", ...lines.map((line) => element("li", "", line)));
}
