// The allocation sites of the page: a type and a backtrace each, numbered from 0.

// Stacks are a tree that grows inward from these frameless roots.
const FIRST_STACK = MISSING_FRAMES.length;

/** @param {string} path */
function fileName(path) {
  return path.replace(/.*[/\\]/, "");
}

class Sites {
  /** @param {SiteData} data */
  constructor(data) {
    this.data = data;
    this.count = data.type.length;
  }

  /**
   * @param {number} type
   * @returns {Name}
   */
  typeName(type) {
    return { name: this.data.types[type], brief: this.data.brief_types[type] };
  }

  /**
   * @param {number} method
   * @returns {Name}
   */
  methodName(method) {
    return { name: this.data.methods[method], brief: this.data.brief_methods[method] };
  }

  /** @param {number} site */
  typeOf(site) {
    return this.typeName(this.data.type[site]);
  }

  /** @param {number} stack not a root */
  methodOf(stack) {
    return this.data.frame_method[this.data.stack_frame[stack]];
  }

  /**
   * @param {number} frame
   * @returns {Frame}
   */
  frame(frame) {
    const path = this.data.files[this.data.frame_file[frame]];
    const place = path && `${fileName(path)}:${this.data.frame_line[frame]}`;
    return { ...this.methodName(this.data.frame_method[frame]), place, path };
  }

  /**
   * Innermost first, with a remark where frames are missing.
   * @param {number} site
   */
  backtrace(site) {
    const { data } = this;
    /** @type {(text: string) => Frame} */
    const remark = (text) => ({ name: text, brief: "", place: "", path: "" });
    const frames = site >= data.first_pruned ? [remark(PRUNED_FRAMES)] : [];
    let stack = data.stack[site];
    for (; stack >= FIRST_STACK; stack = data.stack_caller[stack]) {
      frames.push(this.frame(data.stack_frame[stack]));
    }
    if (stack !== 0 || frames.length === 0) frames.push(remark(MISSING_FRAMES[stack]));
    return frames;
  }

  /**
   * Finds text in the names of types, methods and files, ignoring case. A method's arguments count
   * only if the text has some, and a file may come with a line: "Shop.cs:43". The text may also be
   * a frame or a row, as the page or a terminal shows it.
   * @param {string} typed
   */
  search(typed) {
    const { data } = this;
    const text = withoutFigures(typed);
    const isWanted = nameSearch(text);
    const types = data.types.map((_, type) => hasName(this.typeName(type), isWanted));
    const { methods, frames } = this.searchFrames(text);
    const stacks = new Uint8Array(data.stack_caller.length);
    // A caller's number is always the lower.
    for (let stack = FIRST_STACK; stack < stacks.length; ++stack) {
      stacks[stack] = stacks[data.stack_caller[stack]] || Number(frames[data.stack_frame[stack]]);
    }

    const copied = squeezed(text);
    const mayBeRow = data.types.map((name) => copied.startsWith(squeezed(name)));
    const hasRemark = [PRUNED_FRAMES, ...MISSING_FRAMES].some((one) => squeezed(one) === copied);
    /** @param {number} site */
    const isCopied = (site) => {
      const lines = this.backtrace(site).map(({ name, place }) => squeezed(name + place));
      return lines.includes(copied) || squeezed(this.typeOf(site).name) + lines[0] === copied;
    };
    /** @param {number} site */
    const hasSite = (site) =>
      types[data.type[site]] ||
      stacks[data.stack[site]] === 1 ||
      ((hasRemark || mayBeRow[data.type[site]]) && isCopied(site));
    return { types, methods, hasSite };
  }

  /** @param {string} text */
  searchFrames(text) {
    const { data } = this;
    // The runtime spells a method as Shop:Pay.
    const isWanted = nameSearch(text.replace(/[:/](?!\d)/g, "."));
    const byName = data.methods.map((whole, method) => {
      const name = text.includes("(") ? whole : whole.split(" (")[0];
      return hasName({ name, brief: data.brief_methods[method] }, isWanted);
    });
    const [, file, line] = /^(.*?)(?::(\d+))?$/s.exec(text) ?? [];
    const isWantedFile = nameSearch(file);
    const files = data.files.map(
      (path) =>
        path !== "" && isWantedFile((/[/\\]/.test(file) ? path : fileName(path)).toLowerCase()),
    );
    const copied = squeezed(text);
    /** @param {Frame} frame */
    const isCopied = ({ name, brief, place }) =>
      [name, brief].some((method) => squeezed(method + place) === copied);
    const methods = [...byName];
    const frames = data.frame_method.map((method, frame) => {
      const isThere = line
        ? data.frame_line[frame] === Number(line) &&
          (files[data.frame_file[frame]] || isCopied(this.frame(frame)))
        : files[data.frame_file[frame]];
      methods[method] ||= isThere;
      return byName[method] || isThere;
    });
    return { methods, frames };
  }

  /**
   * The site that is most like a cause: by its frames from the outermost in, its type, and size.
   * @param {Cause} cause
   * @param {ArrayLike<number>} bytes by site; those without any are passed over
   * @returns {number | undefined}
   */
  closestTo(cause, bytes) {
    const { data } = this;
    const wanted = [...cause.frames].reverse();
    // For each stack, its depth and how many of its outermost frames are the cause's.
    const depths = new Uint32Array(data.stack_caller.length);
    const shared = new Uint32Array(depths.length);
    for (let stack = FIRST_STACK; stack < depths.length; ++stack) {
      const caller = data.stack_caller[stack];
      const frame = shared[caller] === depths[caller] ? wanted[depths[caller]] : undefined;
      const isSame =
        frame?.readable_method === data.methods[this.methodOf(stack)] &&
        (frame.line ?? 0) === data.frame_line[data.stack_frame[stack]];
      depths[stack] = depths[caller] + 1;
      shared[stack] = shared[caller] + Number(isSame);
    }
    const likeness = (/** @type {number} */ site) =>
      2 * shared[data.stack[site]] + Number(this.typeOf(site).name === cause.readable_type);
    return [...Array(this.count).keys()]
      .filter((site) => bytes[site] > 0 && likeness(site) > 0)
      .sort((one, other) => likeness(other) - likeness(one) || bytes[other] - bytes[one])[0];
  }

  /**
   * Live bytes by site. Each snapshot lists only what changed since the one before.
   * @param {Snapshot} wanted
   */
  liveBytesAt(wanted) {
    const bytes = new Float64Array(this.count);
    for (const snapshot of this.data.snapshots) {
      snapshot.sites.forEach((site, index) => (bytes[site] += snapshot.changes[index]));
      if (snapshot === wanted) break;
    }
    return bytes;
  }
}
