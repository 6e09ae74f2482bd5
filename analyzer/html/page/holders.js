// The dominator tree of the latest heap dump.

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
 * @param {HolderNode} node
 * @param {number} depth
 * @param {number} heapBytes
 * @returns {HTMLElement}
 */
function holderBranch(node, depth, heapBytes) {
  const name = element(
    "span",
    "",
    node.type ? qualifiedName(node.type) : element("span", "place", "(smaller holders)"),
    node.root ? element("span", "root", node.root) : null,
  );
  const share = node.retained_bytes / heapBytes;
  const cells = holderCells(name, share, [
    formatCount(node.objects),
    formatBytes(node.shallow_bytes),
    formatBytes(node.retained_bytes),
    formatShare(node.retained_bytes, heapBytes),
  ]);
  cells[3].title = formatCount(node.retained_bytes);
  cells[0].style.paddingLeft = `${depth * 18}px`;
  if (node.children.length === 0) return element("div", "holder", ...cells);

  const branch = disclosure(cells, () =>
    element("div", "", ...node.children.map((child) => holderBranch(child, depth + 1, heapBytes))),
  );
  branch.firstElementChild?.classList.add("holder");
  branch.open = share >= OPEN_SHARE && depth < OPEN_DEPTH;
  return branch;
}

/** @param {Holders} holders */
function showHolders({ dump, tree, notes, omissions }) {
  const body = byId("holders-body");
  body.append(...notes.map((note) => element("p", "note", note)));
  if (tree === null) {
    if (notes.length > 0) return;
    const advice = "This run has no heap dump. Record with 'heap-buddy run', or add dump=exit.";
    body.append(element("p", "caption", advice));
    return;
  }
  const caption =
    `The dominator tree of ${dump}, ${formatBytes(tree.retained_bytes)} in all. ` +
    "Retained bytes are those that would be freed with these objects.";
  const titles = holderCells("Holder", 0, ["Objects", "Own", "Retained", "Share"]);
  body.append(
    element("p", "caption", [caption, ...omissions].join(" ")),
    element(
      "div",
      "scroller",
      element("div", "holder titles", ...titles),
      ...tree.children.map((node) => holderBranch(node, 0, tree.retained_bytes)),
    ),
  );
}
