// The flame graph: its views, search, zoom and keys.

/**
 * @typedef {object} FlameView
 * @property {string} key its name in the URL
 * @property {HTMLButtonElement} button
 * @property {Sites} sites
 * @property {string} caption follows the total
 * @property {() => ArrayLike<number>} bytes by site
 */

const FLAME_ROW_HEIGHT = 21;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 28;
const MOST_BOXES = 5000;
const SHADES = 4;
const LEAST_FOUND_SHARE = 0.1;

/** @param {Snapshot} snapshot */
function snapshotCaption(snapshot) {
  return `live after ${snapshot.moment}, at ${formatTime(snapshot.time_ms)}`;
}

class FlameGraph {
  /**
   * @param {Sites} sites
   * @param {string} endMoment what "live at end" means
   * @param {boolean} peaksAtEnd
   */
  constructor(sites, endMoment, peaksAtEnd) {
    this.sites = this.managedSites = sites;
    this.graph = byId("flame-graph");
    this.search = inputById("flame-search");
    /** @type {Map<FlameNode, HTMLElement>} */
    this.boxes = new Map();
    /** @type {WeakMap<EventTarget, FlameNode>} */
    this.nodes = new WeakMap();

    /** @type {FlameView[]} */
    this.views = [];
    this.view = this.addView("Allocated", "allocated in all", () => sites.data.allocated_bytes);
    const peak = sites.data.snapshots.find((snapshot) => snapshot.peak);
    if (peak && !peaksAtEnd) {
      this.addView("Live at peak", snapshotCaption(peak), () => sites.liveBytesAt(peak));
    } else {
      this.addView("Live at peak", `live ${endMoment}`, () => sites.data.live_bytes);
    }
    this.endView = this.addView("Live at end", `live ${endMoment}`, () => sites.data.live_bytes);
    this.snapshotView = this.addView("", "", () => []);
    this.snapshotView.button.hidden = true;

    this.tree = this.makeTree();
    this.root = this.zoomed = this.focused = this.tree.weigh([]);
    this.show(this.view);
    this.listen();
  }

  /** @param {Snapshot} snapshot */
  showSnapshot(snapshot) {
    const view = this.snapshotView;
    view.key = `gc-${snapshot.gc}`;
    view.caption = snapshotCaption(snapshot);
    view.bytes = () => this.managedSites.liveBytesAt(snapshot);
    view.button.textContent = `Collection ${snapshot.gc}`;
    view.button.hidden = false;
    this.show(view);
  }

  /** @param {Sites} sites */
  addNativeViews(sites) {
    const { allocated_bytes, live_bytes } = sites.data;
    this.nativeView = this.addView("Native", "allocated natively", () => allocated_bytes, sites);
    this.addView("Native at end", "live in the native heap at the end", () => live_bytes, sites);
  }

  /** @param {Address} address */
  keepIn(address) {
    address.keepInput("invert", inputById("flame-invert"));
    address.keepInput("mine", inputById("flame-mine"));
    address.keep(
      "view",
      () => (this.view === this.views[0] ? "" : this.view.key),
      (key) => {
        const snapshot = this.managedSites.data.snapshots.find(({ gc }) => key === `gc-${gc}`);
        this.snapshotView.button.hidden = true;
        if (snapshot) this.showSnapshot(snapshot);
        else this.show(this.views.find((view) => key !== "" && view.key === key) ?? this.views[0]);
      },
    );
    const pathOf = (/** @type {FlameNode} */ node) => this.tree.pathOf(node).join(".");
    const nodeAt = (/** @type {string} */ path) =>
      this.tree.descend(this.root, path.split(".").map(parseFloat));
    address.keep(
      "zoom",
      () => pathOf(this.zoomed),
      (path) => this.zoomTo(nodeAt(path)),
    );
    address.keep(
      "box",
      () => (this.focused === this.zoomed ? "" : pathOf(this.focused)),
      (path) => this.zoomTo(this.zoomed, path === "" ? this.zoomed : nodeAt(path)),
    );
    address.keepInput("search", this.search);
  }

  /**
   * Zooms to a cause's backtrace in the latest snapshot up to its collection. The end could be too
   * late, since shutdown frees much.
   * @param {Cause} cause
   */
  find(cause) {
    const { gc } = cause;
    const snapshot = this.managedSites.data.snapshots.filter((one) => one.gc <= (gc ?? -1)).pop();
    this.search.value = "";
    inputById("flame-invert").checked = false;
    this.tree = this.makeTree();
    if (snapshot) this.showSnapshot(snapshot);
    else this.show((gc === null && this.nativeView) || this.endView);
    let site = this.sites.closestTo(cause, this.tree.bytes);
    if (site === undefined) {
      this.show(this.views[0]);
      site = this.sites.closestTo(cause, this.tree.bytes);
    }
    if (site === undefined) {
      byId("flame-matches").textContent = "That backtrace is not on this page.";
    } else {
      const type = this.tree.descend(this.root, this.tree.pathOfSite(site));
      // What else the method allocates is worth seeing, unless that would dwarf the type.
      const method = type.parent ?? type;
      this.zoomTo(type.bytes >= method.bytes * LEAST_FOUND_SHARE ? method : type, type);
    }
    this.moveFocus(this.focused);
    byId("flame").scrollIntoView();
  }

  /**
   * @param {string} title
   * @param {string} caption
   * @param {() => ArrayLike<number>} bytes
   */
  addView(title, caption, bytes, sites = this.managedSites) {
    /** @type {FlameView} */
    const view = {
      key: title.toLowerCase().replaceAll(" ", "-"),
      button: button("", () => this.show(view), title),
      caption,
      bytes,
      sites,
    };
    view.button.setAttribute("aria-pressed", "false");
    byId("flame-views").append(view.button);
    this.views.push(view);
    return view;
  }

  makeTree() {
    return new FlameTree(this.sites, {
      typesFirst: inputById("flame-invert").checked,
      mine: inputById("flame-mine").checked,
    });
  }

  /** @param {FlameView} view */
  show(view) {
    this.view.button.setAttribute("aria-pressed", "false");
    view.button.setAttribute("aria-pressed", "true");
    this.view = view;
    if (this.sites !== view.sites) {
      this.sites = view.sites;
      this.tree = this.makeTree();
    }
    this.root = this.zoomed = this.focused = this.tree.weigh(view.bytes());
    const total = element("strong", "", formatBytes(this.root.bytes));
    byId("flame-total").replaceChildren(total, ` ${view.caption}`);
    this.draw();
  }

  draw() {
    const hadFocus = this.graph.contains(document.activeElement);
    const pixelsPerByte = this.graph.clientWidth / this.zoomed.bytes;
    this.boxes.clear();
    for (let outer = this.zoomed.parent; outer; outer = outer.parent) {
      this.addBox(outer, 0, this.graph.clientWidth).classList.add("outer");
    }
    // Row by row, so that the limit costs the deepest boxes.
    const waiting = [{ node: this.zoomed, left: 0 }];
    for (const { node, left } of waiting) {
      this.addBox(node, left, node.bytes > 0 ? node.bytes * pixelsPerByte : this.graph.clientWidth);
      let childLeft = left;
      for (const child of this.tree.childrenOf(node)) {
        if (child.bytes * pixelsPerByte < NARROWEST_BOX || waiting.length >= MOST_BOXES) break;
        waiting.push({ node: child, left: childLeft });
        childLeft += child.bytes * pixelsPerByte;
      }
    }
    const rows = element("div", "", ...this.boxes.values());
    rows.style.height = `${(waiting[waiting.length - 1].node.depth + 1) * FLAME_ROW_HEIGHT}px`;
    if (waiting.length >= MOST_BOXES) {
      rows.append(element("p", "caption cut", "Zoom in to see deeper frames."));
    }
    this.graph.replaceChildren(rows);
    byId("flame-reset").toggleAttribute("disabled", this.zoomed === this.root);
    this.highlight();
    this.moveFocus(this.boxes.has(this.focused) ? this.focused : this.zoomed, hadFocus);
  }

  /**
   * @param {FlameNode} node
   * @param {number} left
   * @param {number} width
   */
  addBox(node, left, width) {
    const { kind, name, id } = this.tree.describe(node);
    const box = element("div", `box ${kind} shade-${Math.abs(id) % SHADES}`);
    if (width >= NARROWEST_LABEL) {
      box.textContent = kind === "special" ? name : withoutNamespaces(name, kind !== "type");
    }
    box.style.left = `${left}px`;
    box.style.width = `${width - 1}px`;
    box.style.top = `${node.depth * FLAME_ROW_HEIGHT}px`;
    box.tabIndex = -1;
    box.setAttribute("role", "treeitem");
    box.setAttribute("aria-level", String(node.depth + 1));
    box.setAttribute("aria-label", `${name}: ${formatCount(node.bytes)} bytes`);
    this.boxes.set(node, box);
    this.nodes.set(box, node);
    return box;
  }

  highlight() {
    const text = this.search.value.trim();
    const found = text ? this.sites.search(text) : null;
    this.graph.classList.toggle("searching", found !== null);
    for (const [node, box] of this.boxes) {
      const { kind, id } = this.tree.describe(node);
      const matches = kind === "type" ? found?.types : found?.methods;
      box.classList.toggle("match", kind !== "special" && matches?.[id] === true);
    }
    let summary = "";
    if (found) {
      const matching = this.root.sites.filter(found.hasSite);
      const bytes = matching.reduce((sum, site) => sum + this.tree.bytes[site], 0);
      summary = `${formatBytes(bytes)} match (${formatShare(bytes, this.root.bytes)})`;
      if (this.sites.data.first_pruned < this.sites.count)
        summary += ", not counting pruned frames";
    }
    byId("flame-matches").textContent = summary;
  }

  /**
   * One box at a time is the graph's stop for the Tab key.
   * @param {FlameNode | null | undefined} node
   * @param {boolean} takeFocus
   */
  moveFocus(node, takeFocus = true) {
    const box = node && this.boxes.get(node);
    if (!box) return;
    this.boxes.get(this.focused)?.setAttribute("tabindex", "-1");
    this.boxes.get(this.focused)?.removeAttribute("aria-selected");
    if (node !== this.root) box.setAttribute("aria-selected", "true");
    this.focused = node;
    box.tabIndex = 0;
    if (takeFocus) box.focus();
  }

  /** @param {FlameNode} node */
  zoomTo(node, selected = node) {
    this.zoomed = node;
    this.focused = selected;
    hideTooltip();
    this.draw();
    const top = this.focused.depth * FLAME_ROW_HEIGHT;
    if (
      top < this.graph.scrollTop ||
      top + FLAME_ROW_HEIGHT > this.graph.scrollTop + this.graph.clientHeight
    ) {
      this.graph.scrollTop = top - this.graph.clientHeight / 2;
    }
  }

  /** @param {number} step */
  moveAlongRow(step) {
    const row = [...this.boxes.keys()].filter((node) => node.depth === this.focused.depth);
    this.moveFocus(row[row.indexOf(this.focused) + step]);
  }

  /**
   * @param {EventTarget | null} target
   * @param {number} x
   * @param {number} y
   */
  explain(target, x, y) {
    const node = target && this.nodes.get(target);
    if (!node) return hideTooltip();
    showTooltip(
      x,
      y,
      element("code", "", this.tree.describe(node).name),
      element(
        "p",
        "",
        element("strong", "", formatBytes(node.bytes)),
        ` · ${formatShare(node.bytes, this.root.bytes)} · ${formatCount(node.bytes)} bytes`,
      ),
    );
  }

  listen() {
    const { graph } = this;
    graph.addEventListener("click", ({ target }) => {
      const node = target && this.nodes.get(target);
      if (node) this.zoomTo(node);
    });
    graph.addEventListener("pointermove", (event) => this.explain(event.target, event.x, event.y));
    graph.addEventListener("keyup", ({ target }) => {
      const { left, bottom } = /** @type {HTMLElement} */ (target).getBoundingClientRect();
      this.explain(target, left, bottom);
    });
    graph.addEventListener("pointerleave", hideTooltip);
    graph.addEventListener("focusout", hideTooltip);
    bindKeys(graph, {
      ArrowUp: () => this.moveFocus(this.focused.parent),
      ArrowDown: () => this.moveFocus(this.focused.children?.find((node) => this.boxes.has(node))),
      ArrowLeft: () => this.moveAlongRow(-1),
      ArrowRight: () => this.moveAlongRow(1),
      Enter: () => this.zoomTo(this.focused),
      Escape: () => this.zoomTo(this.root),
    });
    byId("flame-reset").addEventListener("click", () => {
      this.zoomTo(this.root);
      this.moveFocus(this.root);
    });
    this.search.addEventListener("input", () => this.highlight());
    for (const id of ["flame-invert", "flame-mine"]) {
      byId(id).addEventListener("input", () => {
        this.tree = this.makeTree();
        this.show(this.view);
      });
    }
    redrawOnResize(graph, () => this.draw());
  }
}
