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
   * @param {Sites | undefined} native
   */
  constructor(sites, native) {
    const atEnd = `live ${sites.data.end_moment}`;
    this.sites = this.managedSites = sites;
    this.graph = byId("flame-graph");
    this.search = inputById("flame-search");
    /** @type {Map<FlameNode, HTMLElement>} */
    this.boxes = new Map();
    /** @type {WeakMap<EventTarget, FlameNode>} */
    this.nodes = new WeakMap();

    /** @type {FlameView[]} */
    this.views = [];
    const { has_allocations, has_live } = sites.data;
    if (has_allocations) {
      this.addView("Allocated", "allocated in all", () => sites.data.allocated_bytes);
    }
    const peak = sites.data.snapshots.find((snapshot) => snapshot.peak);
    if (peak && !sites.data.peaks_at_end) {
      this.addView("Live at peak", snapshotCaption(peak), () => sites.liveBytesAt(peak));
    } else if (has_live) {
      this.addView("Live at peak", atEnd, () => sites.data.live_bytes);
    }
    this.view = this.views[0];
    this.endView = has_live
      ? this.addView("Live at end", atEnd, () => sites.data.live_bytes)
      : this.view;
    this.snapshotView = this.addView("", "", () => []);
    this.snapshotView.button.hidden = true;
    if (native) {
      const { allocated_bytes, live_bytes, end_moment } = native.data;
      this.addView("Native", "allocated natively", () => allocated_bytes, native);
      this.nativeView = this.addView(
        "Native at end",
        `live ${end_moment}`,
        () => live_bytes,
        native,
      );
    }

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

  keepView() {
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
    address.keepScroll("flame-top", this.graph);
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
    this.reshape(false);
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
      this.select(this.tree.descend(this.root, this.tree.pathOfSite(site)));
    }
    this.moveFocus(this.focused);
    byId("flame").scrollIntoView();
  }

  /**
   * What lies beside the box is worth seeing, unless that would dwarf it.
   * @param {FlameNode} node
   */
  select(node) {
    const parent = node.parent ?? node;
    this.zoomTo(node.bytes >= parent.bytes * LEAST_FOUND_SHARE ? parent : node, node);
  }

  /**
   * From the largest match to the smallest.
   * @param {1 | -1} step
   */
  visitMatch(step) {
    const matches = this.found()?.outermostIn(this.root) ?? [];
    if (matches.length === 0) return;
    matches.sort((one, other) => other.bytes - one.bytes);
    const current = matches.indexOf(this.focused);
    const next = current < 0 ? 0 : (current + step + matches.length) % matches.length;
    this.select(matches[next]);
    this.boxes.get(matches[next])?.scrollIntoView({ block: "nearest" });
    byId("flame-matches").append(
      `; box ${formatCount(next + 1)} of ${formatCount(matches.length)}`,
    );
  }

  /** Scrolls no further than it takes to see the total and the first rows. */
  reveal() {
    byId("flame-total").scrollIntoView({ block: "nearest" });
  }

  found() {
    const text = this.search.value.trim();
    return text ? this.tree.search(text) : null;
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

  /**
   * The zoom stays, as far as this view has bytes there.
   * @param {FlameView} view
   */
  show(view) {
    const path = this.sites === view.sites ? this.tree.pathOf(this.zoomed) : [];
    this.view.button.setAttribute("aria-pressed", "false");
    view.button.setAttribute("aria-pressed", "true");
    this.view = view;
    if (this.sites !== view.sites) {
      this.sites = view.sites;
      this.tree = this.makeTree();
    }
    this.root = this.tree.weigh(view.bytes());
    const { is_estimated, pruning, notes } = this.sites.data;
    const total = element("strong", "", formatBytes(this.root.bytes));
    byId("flame-total").replaceChildren(is_estimated ? "about " : "", total, ` ${view.caption}`);
    const ownNotes = this.sites === this.managedSites ? [] : notes;
    byId("flame-notes").textContent = [...ownNotes, pruning].join(" ").trim();
    this.zoomTo(this.tree.descend(this.root, path));
  }

  /** @param {boolean} keepsZoom */
  reshape(keepsZoom) {
    const { zoomed } = this;
    this.zoomed = this.root;
    this.tree = this.makeTree();
    this.show(this.view);
    if (keepsZoom) this.zoomTo(this.tree.counterpart(this.root, zoomed));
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
    const { kind, name, brief, id } = this.tree.describe(node.label);
    const box = element("div", `box ${kind} shade-${Math.abs(id) % SHADES}`);
    if (width >= NARROWEST_LABEL) box.textContent = brief;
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
    const found = this.found();
    this.graph.classList.toggle("searching", found !== null);
    for (const [node, box] of this.boxes) {
      box.classList.toggle("match", found?.isMatch(node) ?? false);
      box.classList.toggle("leads", found?.leadsToMatch(node) ?? false);
    }
    const remarks = found && [
      `${formatBytes(found.bytes)} match (${formatShare(found.bytes, this.root.bytes)})`,
      found.bytes > 0 && !found.leadsToMatch(this.root) && "in frames that are not drawn",
      this.sites.data.pruning && "not counting pruned frames",
    ];
    byId("flame-matches").textContent = remarks?.filter(Boolean).join(", ") ?? "";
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
      element("code", "", this.tree.describe(node.label).name),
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
    this.search.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") this.visitMatch(shiftKey ? -1 : 1);
    });
    byId("flame-invert").addEventListener("input", () => this.reshape(false));
    byId("flame-mine").addEventListener("input", () => this.reshape(true));
    redrawOnResize(graph, () => this.draw());
  }
}
