// Keeps the view in the URL, as in "#flame?view=peak&search=Receipt", for reloads, links and Back.
// Every named <input>, disclosure() and SortableTable is kept without asking, as is the place that
// was scrolled to.

// Browsers refuse a page that rewrites its address at the rate of a held key.
const REWRITE_DELAY_MS = 150;
const GAP_BENEATH_MASTHEAD = 12;

/**
 * One fact about the view. Its usual value is "", which the URL leaves out.
 * @typedef {object} ViewSetting
 * @property {string} key
 * @property {() => string} read
 * @property {(value: string) => void} write takes any text, since a URL can be edited
 */

/**
 * @param {HTMLInputElement} input a check box or a search field, with a listener for "input"
 * @returns {ViewSetting}
 */
function settingOf(input) {
  // Or the browser would restore the control by itself, and not what the control governs.
  input.autocomplete = "off";
  const isBox = input.type === "checkbox";
  return {
    key: input.name,
    read: () => (isBox ? (input.checked ? "1" : "") : input.value),
    write: (value) => {
      if (isBox) input.checked = value !== "";
      else input.value = value;
      input.dispatchEvent(new Event("input"));
    },
  };
}

/** @param {ViewSetting[]} settings */
function queryOf(settings) {
  const pairs = settings.map(({ key, read }) => [key, read()]);
  return new URLSearchParams(pairs.filter(([, value]) => value !== "")).toString();
}

/** How far down the window a section starts when the menu has led to it. */
function readingLine() {
  return (document.querySelector("header")?.offsetHeight ?? 0) + GAP_BENEATH_MASTHEAD;
}

class Address {
  constructor() {
    /** @type {ViewSetting[]} */
    this.settings = [];
    /** @type {ViewSetting[]} scroll positions, which make no entry of the history */
    this.places = [];
    /** @type {Set<string>} the disclosures that the reader has opened or closed */
    this.toggled = new Set();
    this.section = "verdict";
    this.query = "";
    /** Where the reader is typing. All the keys pressed there make one entry of the history. */
    this.typingIn = "";
    this.pendingRewrite = 0;
  }

  /**
   * Settings are restored after the inputs, in the order of these calls.
   * @param {string} key
   * @param {ViewSetting["read"]} read
   * @param {ViewSetting["write"]} write
   */
  keep(key, read, write) {
    this.settings.push({ key, read, write });
  }

  /**
   * @param {string} key
   * @param {HTMLElement} scroller
   */
  keepScroll(key, scroller) {
    const read = () => String(Math.round(scroller.scrollTop) || "");
    this.places.push({ key, read, write: (top) => (scroller.scrollTop = Number(top) || 0) });
  }

  /** Shows the view that the URL names, and from then on keeps the two in step. */
  follow() {
    this.settings.unshift(...[...document.querySelectorAll("input")].map(settingOf));
    this.keep(
      "open",
      () => [...this.toggled].join("_"),
      (keys) => {
        this.toggled = new Set(keys.split("_").filter(Boolean));
        for (const one of document.querySelectorAll("details"))
          one.dispatchEvent(new Event("show"));
      },
    );
    this.places.push({ key: "at", read: () => this.readPlace(), write: (at) => this.scrollTo(at) });
    history.scrollRestoration = "manual";
    const padTop = () => (document.documentElement.style.scrollPaddingTop = `${readingLine()}px`);
    padTop();
    redrawOnResize(document.body, padTop);
    this.restore();
    this.listen();
  }

  listen() {
    addEventListener("popstate", () => this.restore());
    addEventListener("scroll", () => this.rewriteSoon(), { capture: true });
    // What follows may scroll, so the entry that it leaves takes its place first.
    addEventListener("pointerdown", () => this.rewrite(), { capture: true });
    addEventListener("keydown", ({ repeat }) => repeat || this.rewrite(), { capture: true });
    for (const type of ["click", "pointerup", "input", "keydown"]) {
      document.addEventListener(type, (event) => {
        // A redraw may have taken the target out of the page, but the path remains.
        const path = event.composedPath().filter((one) => one instanceof HTMLElement);
        const isTyping = type === "keydown" || event instanceof InputEvent;
        const place = path.find(({ id }) => id !== "")?.id ?? "";
        setTimeout(() => this.noteChange(isTyping ? place : ""));
      });
    }
    for (const link of document.querySelectorAll("a")) {
      link.addEventListener("click", (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        this.section = link.dataset.section ?? "";
        this.typingIn = "";
        this.scrollTo("");
        byId(this.section).focus({ preventScroll: true });
        this.record("pushState");
      });
    }
  }

  /** Finds the section that is being read. The last ones may be too short to reach the top. */
  locate() {
    const line = readingLine() + 1;
    const topOf = (/** @type {Element} */ section) => section.getBoundingClientRect().top;
    const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    if (isAtEnd && topOf(byId(this.section)) >= line) return;
    const passed = [...document.querySelectorAll("section")].filter((one) => topOf(one) <= line);
    this.section = passed.pop()?.id ?? "verdict";
  }

  /** The share of the section that has been scrolled past, which suits a window of any width. */
  readPlace() {
    const { top, height } = byId(this.section).getBoundingClientRect();
    const past = readingLine() - top;
    return past >= 1 ? (past / height).toFixed(5) : "";
  }

  /** @param {string} share */
  scrollTo(share) {
    const { top, height } = byId(this.section).getBoundingClientRect();
    const past = (Number(share) || 0) * height;
    const isTop = this.section === "verdict" && past === 0;
    scrollTo(0, isTop ? 0 : Math.round(scrollY + top + past - readingLine()));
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
    this.query = queryOf(this.settings);
    this.section = document.getElementById(section)?.matches("section") ? section : "verdict";
    for (const { key, write } of this.places) write(values.get(key) ?? "");
    this.updateLinks();
  }

  /** @param {string} typingIn where, if the event that may have changed the view was a key */
  noteChange(typingIn) {
    const query = queryOf(this.settings);
    if (query === this.query) return;
    const goesOn = typingIn !== "" && typingIn === this.typingIn;
    this.query = query;
    this.typingIn = typingIn;
    if (goesOn) this.rewriteSoon();
    else this.record("pushState");
  }

  rewriteSoon() {
    this.pendingRewrite ||= setTimeout(() => this.rewrite(), REWRITE_DELAY_MS);
  }

  rewrite() {
    this.record("replaceState");
  }

  /** @param {"pushState" | "replaceState"} how */
  record(how) {
    clearTimeout(this.pendingRewrite);
    this.pendingRewrite = 0;
    this.locate();
    const query = [this.query, queryOf(this.places)].filter(Boolean).join("&");
    const fragment = `#${this.section}${query && "?"}${query}`;
    if (location.hash !== fragment) history[how](null, "", fragment);
    this.updateLinks();
  }

  updateLinks() {
    for (const link of document.querySelectorAll("a")) {
      link.href = `#${link.dataset.section}${this.query && "?"}${this.query}`;
      link.setAttribute("aria-current", String(link.dataset.section === this.section));
    }
  }
}

const address = new Address();

/**
 * A <details> whose body is made when it is first opened.
 * @param {string} key its name in the URL, without "_"
 * @param {Content[]} summary
 * @param {() => Node[]} makeBody
 */
function disclosure(key, summary, makeBody, startsOpen = false) {
  const title = element("summary", "", ...summary);
  const details = element("details", "", title);
  const show = () => {
    details.open = startsOpen !== address.toggled.has(key);
    if (details.open && details.childElementCount === 1) details.append(...makeBody());
  };
  title.addEventListener("click", (event) => {
    event.preventDefault();
    if (!address.toggled.delete(key)) address.toggled.add(key);
    show();
  });
  details.addEventListener("show", show);
  show();
  return details;
}
