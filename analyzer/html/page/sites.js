// The allocation sites of the page: a type and a backtrace each, numbered from 0.

// Stacks are a tree that grows inward from these frameless roots.
const TRUNCATED_STACK = 1;
const OVERFLOW_STACK = 2;
const FIRST_STACK = 3;

class Sites {
  /** @param {SiteData} data */
  constructor(data) {
    this.data = data;
    this.count = data.type.length;
    /** @type {{types: string[][], methods: string[][]} | undefined} made by the first search */
    this.keys = undefined;
  }

  /** @param {number} site */
  typeName(site) {
    return this.data.types[this.data.type[site]];
  }

  /** @param {number} stack not a root */
  methodOf(stack) {
    return this.data.frame_method[this.data.stack_frame[stack]];
  }

  /**
   * @param {number} site
   * @returns {Backtrace}
   */
  backtrace(site) {
    const { data } = this;
    const frames = [];
    let stack = data.stack[site];
    for (; stack >= FIRST_STACK; stack = data.stack_caller[stack]) {
      const frame = data.stack_frame[stack];
      frames.push({
        readable_method: data.readable_methods[data.frame_method[frame]],
        file: data.files[data.frame_file[frame]] || null,
        line: data.frame_line[frame],
      });
    }
    return {
      frames,
      truncated: stack === TRUNCATED_STACK,
      overflow: stack === OVERFLOW_STACK,
      pruned: site >= data.first_pruned,
    };
  }

  /**
   * Finds text in the names of types, methods and files, ignoring case. A method's arguments count
   * only if the text has some, and a file may come with a line: "Shop.cs:43".
   * @param {string} text
   */
  search(text) {
    const { data } = this;
    this.keys ??= {
      types: data.types.map((name) => searchKeys(name)),
      methods: data.methods.map((name, method) => [
        withoutArguments(name).toLowerCase(),
        ...searchKeys(data.readable_methods[method], true),
      ]),
    };
    const isWanted = nameSearch(text);
    const types = this.keys.types.map((keys) => keys.some(isWanted));
    const named = text.includes("(")
      ? data.readable_methods.map((name) => isWanted(name.toLowerCase()))
      : [];
    const byName = this.keys.methods.map((keys, method) => named[method] || keys.some(isWanted));

    const [, file, line] = /^(.*?)(?::(\d+))?$/s.exec(text.trim()) ?? [];
    const isWantedFile = nameSearch(file);
    const files = data.files.map(
      (path) =>
        path !== "" && isWantedFile((/[/\\]/.test(file) ? path : fileName(path)).toLowerCase()),
    );
    const methods = [...byName];
    const frames = data.frame_method.map((method, frame) => {
      const isThere =
        files[data.frame_file[frame]] && (!line || data.frame_line[frame] === Number(line));
      methods[method] ||= isThere;
      return byName[method] || isThere;
    });
    const stacks = new Uint8Array(data.stack_caller.length);
    // A caller's number is always the lower.
    for (let stack = FIRST_STACK; stack < stacks.length; ++stack) {
      stacks[stack] = stacks[data.stack_caller[stack]] || Number(frames[data.stack_frame[stack]]);
    }
    /** @param {number} site */
    const hasSite = (site) => types[data.type[site]] || stacks[data.stack[site]] === 1;
    return { types, methods, hasSite };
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
        frame?.readable_method === data.readable_methods[this.methodOf(stack)] &&
        (frame.line ?? 0) === data.frame_line[data.stack_frame[stack]];
      depths[stack] = depths[caller] + 1;
      shared[stack] = shared[caller] + Number(isSame);
    }
    const likeness = (/** @type {number} */ site) =>
      2 * shared[data.stack[site]] + Number(this.typeName(site) === cause.readable_type);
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
