// Round steps for the timeline's axes, and their labels.

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];

/**
 * The first of 1, 2, 5, 10, 20... units that is `least` or more.
 * @param {number} least
 * @param {number} unit
 */
function roundStep(least, unit) {
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * A power of two, since the units are.
 * @param {number} least
 */
function byteStep(least) {
  return 2 ** Math.ceil(Math.log2(Math.max(1, least)));
}

/** @param {number} least in milliseconds */
function timeStep(least) {
  if (least <= SECOND) return roundStep(least, 1);
  return CLOCK_STEPS.find((step) => step >= least) ?? roundStep(Math.max(least, DAY), DAY);
}

/** @param {number} value */
function withoutNoise(value) {
  return Number(value.toFixed(6));
}

/** @param {number} bytes */
function byteLabel(bytes) {
  const unit = Math.floor(Math.log2(Math.max(1, bytes)) / 10);
  return `${bytes / 1024 ** unit} ${["", ..."kMGTPE"][unit]}B`;
}

/**
 * "200 ms", "12 s", "1 min 30 s".
 * @param {number} milliseconds
 */
function timeLabel(milliseconds) {
  const time = withoutNoise(milliseconds);
  if (time < SECOND) return time === 0 ? "0" : `${time} ms`;
  const parts = {
    d: Math.floor(time / DAY),
    h: Math.floor((time % DAY) / HOUR),
    min: Math.floor((time % HOUR) / MINUTE),
    s: withoutNoise((time % MINUTE) / SECOND),
  };
  return Object.entries(parts)
    .filter(([, count]) => count > 0)
    .map(([unit, count]) => `${count} ${unit}`)
    .join(" ");
}
