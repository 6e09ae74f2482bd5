// Keeps the view in the URL, as in "#flame?view=peak&search=Receipt", for reloads, links and Back.

// Browsers refuse a page that rewrites its address at the rate of a held key.
const REWRITE_DELAY_MS = 100;

/**
 * One fact about the view. Its usual value is "", which the URL leaves out.
 * @typedef {object} ViewSetting
 * @property {string} key
 * @property {() => string} read
 * @property {(value: string) => void} write takes any text, since a URL can be edited
 */

class Address {
  constructor() {
    /** @type {ViewSetting[]} */
    this.settings = [];
    this.section = "";
    this.query = "";
    /** Where the reader is typing. All the keys pressed there make one entry of the history. */
    this.typingIn = "";
    this.pendingRewrite = 0;
  }

  /**
   * Settings are restored in the order of these calls.
   * @param {string} key
   * @param {ViewSetting["read"]} read
   * @param {ViewSetting["write"]} write
   */
  keep(key, read, write) {
    this.settings.push({ key, read, write });
  }

  /**
   * @param {string} key
   * @param {HTMLInputElement} input a check box or a search field, with a listener for "input"
   */
  keepInput(key, input) {
    // Or the browser would restore the control by itself, and not what the control governs.
    input.autocomplete = "off";
    const isBox = input.type === "checkbox";
    const read = () => (isBox ? (input.checked ? "1" : "") : input.value);
    this.keep(key, read, (value) => {
      if (isBox) input.checked = value !== "";
      else input.value = value;
      input.dispatchEvent(new Event("input"));
    });
  }

  /** Shows the view that the URL names, and from then on keeps the two in step. */
  follow() {
    history.scrollRestoration = "manual";
    this.restore();
    addEventListener("popstate", () => this.restore());
    for (const type of ["click", "pointerup", "input", "keydown"]) {
      document.addEventListener(type, (event) => {
        // A redraw may have taken the target out of the page, but the path remains.
        const path = event.composedPath().filter((one) => one instanceof HTMLElement);
        const isTyping = type === "keydown" || event instanceof InputEvent;
        setTimeout(() => this.noteChange(path, isTyping));
      });
    }
    for (const link of document.querySelectorAll("a")) {
      link.addEventListener("click", (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        this.section = link.dataset.section ?? "";
        this.typingIn = "";
        this.push();
        byId(this.section).scrollIntoView();
        byId(this.section).focus({ preventScroll: true });
      });
    }
  }

  readQuery() {
    const pairs = this.settings.map(({ key, read }) => [key, read()]);
    return new URLSearchParams(pairs.filter(([, value]) => value !== "")).toString();
  }

  fragment(section = this.section) {
    return `#${section}${this.query && "?"}${this.query}`;
  }

  restore() {
    clearTimeout(this.pendingRewrite);
    this.pendingRewrite = 0;
    this.typingIn = "";
    const [, section, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
    const values = new URLSearchParams(query);
    for (const { key, read, write } of this.settings) {
      const value = values.get(key) ?? "";
      if (value !== read()) write(value);
    }
    this.query = this.readQuery();
    if (section !== this.section) {
      const sections = [...document.querySelectorAll("section")];
      (sections.find(({ id }) => id === section) ?? document.body).scrollIntoView();
    }
    this.section = section;
    this.updateLinks();
  }

  /**
   * @param {HTMLElement[]} path of the event that may have changed the view
   * @param {boolean} isTyping
   */
  noteChange(path, isTyping) {
    const query = this.readQuery();
    if (query === this.query) return;
    const typingIn = isTyping ? (path.find(({ id }) => id !== "")?.id ?? "") : "";
    const goesOn = typingIn !== "" && typingIn === this.typingIn;
    if (!goesOn && this.pendingRewrite) this.rewrite();
    const section =
      document.activeElement?.closest("section") ?? path.find((one) => one.matches("section"));
    this.section = section?.id ?? this.section;
    this.query = query;
    this.typingIn = typingIn;
    if (goesOn) this.pendingRewrite ||= setTimeout(() => this.rewrite(), REWRITE_DELAY_MS);
    else this.push();
  }

  push() {
    if (location.hash !== this.fragment()) history.pushState(null, "", this.fragment());
    this.updateLinks();
  }

  rewrite() {
    clearTimeout(this.pendingRewrite);
    this.pendingRewrite = 0;
    history.replaceState(null, "", this.fragment());
    this.updateLinks();
  }

  updateLinks() {
    for (const link of document.querySelectorAll("a")) {
      link.href = this.fragment(link.dataset.section);
      link.setAttribute("aria-current", String(link.dataset.section === this.section));
    }
  }
}
