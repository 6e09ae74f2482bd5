// Names come from the profiled program. They reach the page only as text nodes, through here.

/** @typedef {Node | string | null} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Content} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null));
  return made;
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {() => void} onClick
 * @param {...Content} children
 */
function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {number} share from 0 to 1 */
function meter(share) {
  const fill = element("span", "");
  fill.style.width = `${share * 100}%`;
  return element("span", "meter", fill);
}

/**
 * Draws again whenever the width of `container` changes.
 * @param {HTMLElement} container
 * @param {() => void} draw
 */
function redrawOnResize(container, draw) {
  let width = container.clientWidth;
  new ResizeObserver(() => {
    if (container.clientWidth === width) return;
    width = container.clientWidth;
    requestAnimationFrame(draw);
  }).observe(container);
}

/**
 * Calls the action named after the key pressed, unless that is one of the browser's shortcuts.
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions
 */
function bindKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * @param {number} x in the window
 * @param {number} y
 * @param {...Content} children
 */
function showTooltip(x, y, ...children) {
  const gap = 14;
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(element("div", "", ...children));
  tooltip.hidden = false;
  /** @type {(at: number, size: number, room: number) => string} */
  const beside = (at, size, room) =>
    `${Math.max(0, at + gap + size < room ? at + gap : at - gap - size)}px`;
  tooltip.style.left = beside(x, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = beside(y, tooltip.offsetHeight, document.documentElement.clientHeight);
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}
