// Folds the sites into the boxes of a flame graph. Only boxes that are looked at are ever made.

/**
 * @typedef {object} FlameNode
 * @property {number} label one of FlameTree's labels
 * @property {number} bytes
 * @property {number} depth
 * @property {FlameNode | null} parent
 * @property {number[]} sites those whose path runs through here
 * @property {FlameNode[]} [children]
 */

// A site's path is a row of labels. Those of the root stacks are their numbers; types come last.
const WHOLE_HEAP = -1;
const PRUNED_LABEL = FIRST_STACK;
const FIRST_METHOD_LABEL = PRUNED_LABEL + 1;

class FlameTree {
  /**
   * @param {Sites} sites
   * @param {{typesFirst: boolean, mine: boolean}} shape
   */
  constructor(sites, { typesFirst, mine }) {
    const { data } = sites;
    this.sites = sites;
    this.firstType = FIRST_METHOD_LABEL + data.methods.length;
    this.starts = new Uint32Array(sites.count + 1);
    /** @type {number[]} */
    this.paths = [];
    for (let site = 0; site < sites.count; ++site) {
      const path = [this.firstType + data.type[site]];
      if (site >= data.first_pruned) path.push(PRUNED_LABEL);
      let stack = data.stack[site];
      for (; stack >= FIRST_STACK; stack = data.stack_caller[stack]) {
        const method = sites.methodOf(stack);
        if (!(mine && data.method_is_framework[method])) path.push(FIRST_METHOD_LABEL + method);
      }
      if (stack !== 0 || path.length === 1) path.push(stack);
      this.starts[site + 1] = this.paths.push(...(typesFirst ? path : path.reverse()));
    }
    /** @type {ArrayLike<number>} */
    this.bytes = [];
  }

  /**
   * @param {ArrayLike<number>} bytes by site
   * @returns {FlameNode} the root
   */
  weigh(bytes) {
    this.bytes = bytes;
    const sites = [...Array(this.sites.count).keys()].filter((site) => bytes[site] > 0);
    const total = sites.reduce((sum, site) => sum + bytes[site], 0);
    return { label: WHOLE_HEAP, bytes: total, depth: 0, parent: null, sites };
  }

  /**
   * The largest first.
   * @param {FlameNode} parent
   */
  childrenOf(parent) {
    if (parent.children) return parent.children;
    /** @type {Map<number, FlameNode>} */
    const children = new Map();
    for (const site of parent.sites) {
      const place = this.starts[site] + parent.depth;
      if (place >= this.starts[site + 1]) continue;
      const label = this.paths[place];
      let child = children.get(label);
      if (!child) {
        child = { label, bytes: 0, depth: parent.depth + 1, parent, sites: [] };
        children.set(label, child);
      }
      child.bytes += this.bytes[site];
      child.sites.push(site);
    }
    parent.children = [...children.values()].sort((one, other) => other.bytes - one.bytes);
    return parent.children;
  }

  /** @param {number} site */
  pathOfSite(site) {
    return this.paths.slice(this.starts[site], this.starts[site + 1]);
  }

  /** @param {FlameNode} node */
  pathOf(node) {
    const path = [];
    for (let next = node; next.parent; next = next.parent) path.push(next.label);
    return path.reverse();
  }

  /**
   * Follows the labels for as far as they lead.
   * @param {FlameNode} from
   * @param {number[]} path
   */
  descend(from, path) {
    let node = from;
    for (const label of path) {
      const child = this.childrenOf(node).find((one) => one.label === label);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * @param {number} label
   * @returns {Name & {kind: "own" | "framework" | "type" | "special", id: number}}
   */
  describe(label) {
    const { sites } = this;
    if (label >= this.firstType) {
      const id = label - this.firstType;
      return { kind: "type", id, ...sites.typeName(id) };
    }
    if (label >= FIRST_METHOD_LABEL) {
      const id = label - FIRST_METHOD_LABEL;
      const kind = sites.data.method_is_framework[id] ? "framework" : "own";
      return { kind, id, ...sites.methodName(id) };
    }
    const name = label === WHOLE_HEAP ? "all" : [...MISSING_FRAMES, PRUNED_FRAMES][label];
    return { kind: "special", id: label, name, brief: name };
  }

  /**
   * Which boxes have the text, and which lead to one that does, however narrow it is.
   * @param {string} text
   */
  search(text) {
    const { types, methods, hasSite } = this.sites.search(text);
    /** @param {number} label */
    const hasLabel = (label) =>
      label >= this.firstType ? types[label - this.firstType] : methods[label - FIRST_METHOD_LABEL];
    // For each site, the depth of the deepest box that matches, or 0.
    const deepest = new Uint32Array(this.sites.count);
    let bytes = 0;
    for (let site = 0; site < deepest.length; ++site) {
      if (!(this.bytes[site] > 0 && hasSite(site))) continue;
      bytes += this.bytes[site];
      deepest[site] = this.pathOfSite(site).map(hasLabel).lastIndexOf(true) + 1;
    }
    /** @param {FlameNode} node */
    const isMatch = (node) =>
      hasLabel(node.label) === true && node.sites.some((one) => deepest[one]);
    /** @param {FlameNode} node */
    const leadsToMatch = (node) => node.sites.some((site) => deepest[site] > node.depth);
    /** @type {(node: FlameNode) => FlameNode[]} */
    const outermostIn = (node) =>
      isMatch(node) ? [node] : leadsToMatch(node) ? this.childrenOf(node).flatMap(outermostIn) : [];
    return { bytes, isMatch, leadsToMatch, outermostIn };
  }

  /**
   * The box of this tree that stands for one of a tree with more or fewer frames.
   * @param {FlameNode} root
   * @param {FlameNode} other
   */
  counterpart(root, other) {
    if (other.sites.length === 0) return root;
    const heaviest = other.sites.reduce((one, next) =>
      this.bytes[next] > this.bytes[one] ? next : one,
    );
    const path = this.pathOfSite(heaviest);
    let end = 0;
    for (const label of this.pathOf(other)) end = path.indexOf(label, end) + 1 || end;
    return this.descend(root, path.slice(0, end));
  }
}
