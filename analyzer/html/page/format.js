// For the figures that the page works out itself, as a box's. They read as in the terminal
// (libheapbuddy/base/quantities.cpp).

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
