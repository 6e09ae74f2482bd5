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
    this.typeKeys = data.types.map((name) => name.toLowerCase());
    this.methodKeys = data.methods.map((name, method) =>
      [name, data.readable_methods[method]].map((one) => withoutArguments(one).toLowerCase()),
    );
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
   * Finds text as --match does: in names of types and methods, ignoring case and arguments.
   * @param {string} text
   */
  search(text) {
    const { data } = this;
    const isWanted = nameSearch(text);
    const types = this.typeKeys.map(isWanted);
    const methods = this.methodKeys.map((keys) => keys.some(isWanted));
    const stacks = new Uint8Array(data.stack_caller.length);
    // A caller's number is always the lower.
    for (let stack = FIRST_STACK; stack < stacks.length; ++stack) {
      stacks[stack] = stacks[data.stack_caller[stack]] || Number(methods[this.methodOf(stack)]);
    }
    /** @param {number} site */
    const hasSite = (site) => types[data.type[site]] || stacks[data.stack[site]] === 1;
    return { types, methods, hasSite };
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
