// Figures read as they do in the terminal reports (libheapbuddy/base/quantities.cpp).

const countFormat = new Intl.NumberFormat("en-US");

/**
 * @param {number} value
 * @param {number} places
 */
function formatDecimal(value, places = 1) {
  const scale = 10 ** places;
  return (Math.round(value * scale) / scale).toFixed(places);
}

/** @param {number | null} count */
function formatCount(count) {
  return count === null ? "n/a" : countFormat.format(count);
}

/** @param {number | null} bytes */
function formatBytes(bytes) {
  if (bytes === null) return "n/a";
  let value = Math.round(bytes);
  if (value < 1024) return `${value} B`;
  let unit = 0;
  for (value /= 1024; value >= 1023.5; value /= 1024) ++unit;
  return `${formatDecimal(value, value < 99.95 ? 1 : 0)} ${"kMGTPE"[unit]}B`;
}

/** @param {number} bytesPerSecond */
function formatRate(bytesPerSecond) {
  if (bytesPerSecond >= 10) return `${formatBytes(bytesPerSecond)}/s`;
  return `${formatBytes(bytesPerSecond * 3600)}/h`;
}

/** @param {number | null} milliseconds */
function formatTime(milliseconds) {
  if (milliseconds === null) return "n/a";
  if (milliseconds < 10) return `${formatDecimal(milliseconds, 2)} ms`;
  if (milliseconds < 1000) return `${formatDecimal(milliseconds, milliseconds < 100 ? 1 : 0)} ms`;
  const seconds = milliseconds / 1000;
  if (seconds < 120) return `${formatDecimal(seconds, seconds < 10 ? 2 : 1)} s`;
  if (seconds < 7200) return `${formatDecimal(seconds / 60)} min`;
  if (seconds < 172800) return `${formatDecimal(seconds / 3600)} h`;
  return `${formatDecimal(seconds / 86400)} d`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  return whole > 0 ? `${formatDecimal((100 * part) / whole)}%` : "n/a";
}

/**
 * @param {number} count
 * @param {string} noun
 */
function countOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

// What ends the name of something that the compiler made, in place of arguments.
const GENERATED = / \((?:async|iterator|closure|state machine)\)/;

/** @param {string} method */
function withoutArguments(method) {
  const start = method.lastIndexOf(" (");
  return start < 0 || GENERATED.test(method.slice(start)) ? method : method.slice(0, start);
}

/**
 * Matches the namespaces in a name. A method, and a type made for one, keep their class. A
 * constructor is named after its class already.
 * @param {string} name
 * @param {boolean} isMethod
 */
function namespacesOf(name, isMethod) {
  return (isMethod && !name.startsWith("new ")) || GENERATED.test(name)
    ? /((?<![\w.])(?:\w+\.)+(?=\w+[.<]))/g
    : /((?<![\w.])(?:\w+\.)+(?=\w))/g;
}

/**
 * "List<T>.Add" for "System.Collections.Generic.List<T>.Add (T)".
 * @param {string} name
 */
function withoutNamespaces(name, isMethod = false) {
  return withoutArguments(name).replace(namespacesOf(name, isMethod), "");
}

/**
 * What a search looks at: a name in full and as the page shortens it, without arguments.
 * @param {string} name
 */
function searchKeys(name, isMethod = false) {
  return [withoutArguments(name), withoutNamespaces(name, isMethod)].map((key) =>
    key.toLowerCase(),
  );
}

/**
 * A test of lower-case names, as --match makes it: ^ and $ anchor the text at a name's parts.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function nameSearch(text) {
  const wanted = text.trim().toLowerCase();
  const [, start, middle, end] = /^(\^?)(.*?)(\$?)$/s.exec(wanted) ?? [];
  const escaped = middle.replace(/[^\w ]/g, (letter) => `\\${letter}`);
  const anchored = new RegExp(`${start && "(?:^|^[^<]*[.:/+]|>[.:/])"}${escaped}${end}`);
  return (name) => name.includes(wanted) || (middle !== "" && anchored.test(name));
}
