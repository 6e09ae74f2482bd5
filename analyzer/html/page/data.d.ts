// What page_data_of() writes into the page. Null stands for "not in this log".

/** A page of heap dumps without a log has only the first four. */
interface PageData {
  overview: Overview;
  verdict: Verdict;
  holders: Holders;
  waste: Section;
  timeline?: TimelineData;
  memory?: Section;
  types?: Section & { rows: TypeRow[] };
  backtraces?: SiteData;
  /** Only with native=on. */
  native?: SiteData;
  churn?: Section;
  collections?: GcStatistics;
  /** Only for a test runner. */
  tests?: Section;
}

interface Overview {
  command: string;
  source: string;
  facts: string[];
  state: { text: string; tone: string } | null;
  tiles: { title: string; exact: number | null; figure: string; detail: string }[];
}

interface Section {
  /** It prints the same in a terminal. */
  command: string;
  blocks: Block[];
  notes: string[];
}

interface Verdict extends Section {
  /** The first block starts with it. */
  headline: string;
  is_leak: boolean;
}

/** As in analyzer/outline/outline.h. */
interface Block {
  paragraphs: string[];
  items: string[];
  facts: Fact[];
  table: TableData | null;
  number: number;
  cause: Cause | null;
}

interface Fact {
  label: string;
  is_prose: boolean;
  lines: string[];
  backtrace: string[];
}

/** Its text, and what it is sorted by. */
type Cell = [string, string | number | null];

interface TableData {
  noun: string;
  columns: { title: string; is_text: boolean }[];
  rows: Cell[][];
  skipped: number;
}

interface Cause {
  owner: "own" | "library";
  sizes: { time_ms: number; bytes: number }[];
  /** Null for what is no managed object. */
  gc: number | null;
  readable_type: string;
  /** Innermost first. */
  frames: { readable_method: string; line: number | null }[];
}

/** The brief form is the whole one without namespaces and arguments. */
interface Name {
  name: string;
  brief: string;
}

interface Counters {
  allocated_objects: number;
  allocated_bytes: number;
  allocated_age: number;
  live_objects: number;
  live_bytes: number;
}

interface TypeRow extends Counters, Name {
  backtraces: number;
}

interface GcStatistics extends Section {
  phases: { title: string; time: string; time_ms: number }[];
  table: TableData;
}

interface Pause {
  time_ms: number;
  gc: number;
  pause_ms: number;
  /** "aside" is not the program's own. */
  kind: "minor" | "major" | "aside";
  label: string;
}

/** A reading of the process, what a collection left, or what a census found. */
interface Point {
  time_ms: number;
  moment?: string;
  heap_bytes?: number | null;
  rss_bytes?: number | null;
  gc?: number;
  pause?: Pause | null;
  live_bytes?: number;
  /** In the order of Stack.names. */
  bands?: number[];
}

interface Level extends Point {
  live_bytes: number;
  bands: number[];
}

interface Stack {
  names: Name[];
  points: Level[];
}

interface Mark {
  time_ms: number;
  name: string;
}

interface TimelineData extends Section {
  duration_ms: number;
  by_type: Stack;
  by_holder: Stack | null;
  process: Point[];
  marks: Mark[];
  pauses: Pause[] | null;
}

interface Snapshot {
  gc: number;
  time_ms: number;
  pause_ms: number;
  /** "collection 7 (major)" */
  moment: string;
  peak: boolean;
  /** Those whose live bytes differ from the previous snapshot's, and by how much. */
  sites: number[];
  changes: number[];
}

/** Parallel lists. Those without a prefix, and the counters, are by site. */
interface SiteData extends Section, Record<keyof Counters, number[]> {
  /** Sites from this one on are sums of pruned contexts, with only outer frames that they share. */
  first_pruned: number;
  /** What was pruned, in words; empty if nothing was. */
  pruning: string;
  is_estimated: boolean;
  end_moment: string;
  /** A file of Mono's log profiler may lack either, and those counters then mean nothing. */
  has_allocations: boolean;
  has_live: boolean;
  peaks_at_end: boolean;
  types: string[];
  brief_types: string[];
  methods: string[];
  brief_methods: string[];
  method_is_framework: number[];
  files: string[];
  frame_method: number[];
  frame_file: number[];
  frame_line: number[];
  stack_caller: number[];
  stack_frame: number[];
  type: number[];
  stack: number[];
  snapshots: Snapshot[];
}

interface Holder extends Name {
  depth: number;
  root: string;
  /** "#12", or "largest #12, 3.0 kB" of several; empty without a dump. */
  largest: string;
  objects: number;
  shallow_bytes: number;
  retained_bytes: number;
}

/** Without a dump or a census it has no figures. */
interface Holders extends Section {
  heap_bytes?: number;
  /** Each comes before those that it holds. */
  rows?: Holder[];
}
