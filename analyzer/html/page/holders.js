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

/** @param {string} root */
function rootLine(root) {
  const line = element("span", "root", root.replace(namespacesOf(root, true), ""));
  line.title = root;
  return line;
}

/**
 * The id of a single holder, or of the largest among siblings.
 * @param {HolderNode} node
 */
function largestHolder({ largest_id: id, largest_retained_bytes: bytes, retained_bytes }) {
  if (id === null) return null;
  const text = bytes === retained_bytes ? `#${id}` : `largest #${id}, ${formatBytes(bytes)}`;
  return element("span", "place id", text);
}

/**
 * @param {HolderNode} node
 * @param {number[]} path the node's place among its siblings, after those of its ancestors
 * @param {number} heapBytes
 * @param {Set<string>} toggled the paths of the branches that the reader has opened or closed
 * @returns {HTMLElement}
 */
function holderBranch(node, path, heapBytes, toggled) {
  const depth = path.length - 1;
  const name = element(
    "span",
    "",
    node.type ? qualifiedName(node.type) : element("span", "place", "(smaller holders)"),
    largestHolder(node),
    node.root ? rootLine(node.root) : null,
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

  const children = () =>
    node.children.map((child, place) => holderBranch(child, [...path, place], heapBytes, toggled));
  const key = path.join(".");
  const summary = element("summary", "holder", ...cells);
  const branch = element("details", "", summary);
  branch.open = (share >= OPEN_SHARE && depth < OPEN_DEPTH) !== toggled.has(key);
  if (branch.open) branch.append(...children());
  summary.addEventListener("click", () => {
    if (branch.childElementCount === 1) branch.append(...children());
    if (!toggled.delete(key)) toggled.add(key);
  });
  return branch;
}

/** @param {Holders} holders without a tree */
function whyNoDump({ notes }) {
  if (notes.length > 0) return notes.map((note) => element("p", "note", note));
  const advice = "This run has no heap dump. Record with 'heap-buddy run', or add dump=exit.";
  return [element("p", "caption", advice)];
}

/** @param {Holders} holders */
function inspectAdvice({ dump_number }) {
  const operands = dump_number === null ? "DUMP ID" : `LOG ID --dump ${dump_number}`;
  return `'heap-buddy inspect ${operands}' shows what object #ID contains.`;
}

/**
 * @param {Holders} holders
 * @param {Address} address
 */
function showHolders(holders, address) {
  const { dump, tree, notes, omissions } = holders;
  const body = byId("holders-body");
  if (tree === null) return body.append(...whyNoDump(holders));
  const caption =
    `The dominator tree of ${dump}, ${formatBytes(tree.retained_bytes)} in all. ` +
    "Retained bytes are those that would be freed with these objects.";
  const titles = holderCells("Holder", 0, ["Objects", "Own", "Retained", "Share"]);
  const rows = element("div", "scroller");
  body.append(
    ...notes.map((note) => element("p", "note", note)),
    element("p", "caption", [caption, ...omissions, inspectAdvice(holders)].join(" ")),
    rows,
  );
  /** @type {Set<string>} */
  let toggled = new Set();
  const draw = (/** @type {string} */ paths) => {
    toggled = new Set(paths.split("_").filter(Boolean));
    rows.replaceChildren(
      element("div", "holder titles", ...titles),
      ...tree.children.map((node, place) =>
        holderBranch(node, [place], tree.retained_bytes, toggled),
      ),
    );
  };
  draw("");
  address.keep("holders", () => [...toggled].join("_"), draw);
}
