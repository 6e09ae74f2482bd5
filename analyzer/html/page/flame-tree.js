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
   * @param {FlameNode} node
   * @returns {{kind: "own" | "framework" | "type" | "special", name: string, id: number}}
   */
  describe({ label }) {
    const { data } = this.sites;
    if (label >= this.firstType) {
      const id = label - this.firstType;
      return { kind: "type", name: data.types[id], id };
    }
    if (label >= FIRST_METHOD_LABEL) {
      const id = label - FIRST_METHOD_LABEL;
      return {
        kind: data.method_is_framework[id] ? "framework" : "own",
        name: data.readable_methods[id],
        id,
      };
    }
    if (label === PRUNED_LABEL) return { kind: "special", name: PRUNED_FRAMES, id: label };
    const missing = missingFrames({
      frames: [],
      truncated: label === TRUNCATED_STACK,
      overflow: label === OVERFLOW_STACK,
    });
    return { kind: "special", name: label === WHOLE_HEAP ? "all" : String(missing), id: label };
  }
}
