// What the filters and the flame graph's search have in common.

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

/**
 * @param {Name} name
 * @param {(name: string) => boolean} isWanted a nameSearch()
 */
function hasName({ name, brief }, isWanted) {
  return isWanted(name.toLowerCase()) || isWanted(brief.toLowerCase());
}

/**
 * A copied row without the figures that follow its names.
 * @param {string} text
 */
function withoutFigures(text) {
  const words = text.trim().split(/(?=\s)/);
  const isFigure = /^\s([\d,.]*|[kMGT]?B|n\/a)$/;
  while (words.length > 1 && isFigure.test(words[words.length - 1])) words.pop();
  return words.join("");
}

/**
 * For comparing copied text, whose spaces depend on where it came from.
 * @param {string} text
 */
function squeezed(text) {
  return text.replace(/\s/g, "").toLowerCase();
}
