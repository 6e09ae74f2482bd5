// The tree of holders, from a heap dump or else from the latest census.

// A branch starts open if it holds this share of the heap and is not too deep.
const OPEN_SHARE = 0.1;
const OPEN_DEPTH = 3;

/**
 * @param {Node | string} name
 * @param {number} share
 * @param {string[]} figures
 */
function holderCells(name, share, figures) {
  return [
    element("span", "name", name),
    ...figures.map((figure) => element("span", "figure", figure)),
    meter(share),
  ];
}

/**
 * Those that the row at `parent` holds directly; for -1, the roots.
 * @param {Holder[]} rows
 * @param {number} parent
 * @param {number} heapBytes
 * @returns {HTMLElement[]}
 */
function holderBranches(rows, parent, heapBytes) {
  const depth = (rows[parent]?.depth ?? -1) + 1;
  const branches = [];
  for (let place = parent + 1; rows[place]?.depth >= depth; ++place) {
    if (rows[place].depth === depth) branches.push(holderBranch(rows, place, heapBytes));
  }
  return branches;
}

/**
 * @param {Holder[]} rows
 * @param {number} place
 * @param {number} heapBytes
 */
function holderBranch(rows, place, heapBytes) {
  const row = rows[place];
  const name = element(
    "span",
    "",
    qualifiedName(row),
    row.largest ? element("span", "place id", row.largest) : null,
    row.root ? element("span", "root", ...wrappable(row.root)) : null,
  );
  const share = row.retained_bytes / heapBytes;
  const cells = holderCells(name, share, [
    formatCount(row.objects),
    formatBytes(row.shallow_bytes),
    formatBytes(row.retained_bytes),
    formatShare(row.retained_bytes, heapBytes),
  ]);
  cells[3].title = formatCount(row.retained_bytes);
  cells[0].style.setProperty("--depth", String(row.depth));
  if (!(rows[place + 1]?.depth > row.depth)) return element("div", "holder", ...cells);

  const startsOpen = share >= OPEN_SHARE && row.depth < OPEN_DEPTH;
  const children = () => holderBranches(rows, place, heapBytes);
  const branch = disclosure(`holder${place}`, cells, children, startsOpen);
  branch.firstElementChild?.classList.add("holder");
  return branch;
}

/** @param {Holders} holders */
function showHolders(holders) {
  const { rows, heap_bytes } = holders;
  if (!rows || !heap_bytes) return showSection("holders", holders);
  const titles = holderCells("Holder", 0, ["Objects", "Own", "Retained", "Share"]);
  const head = element("div", "holder titles", ...titles);
  showSection(
    "holders",
    holders,
    element("div", "", head, ...holderBranches(rows, -1, heap_bytes)),
  );
}
