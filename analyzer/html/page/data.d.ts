// What page_data_of() writes into the page. Null stands for "not in this log".

type CollectionKind = "minor" | "major";

interface PageData {
  end_moment: string;
  summary: Summary;
  leaks: Diagnosis;
  types: Listing<TypeRow>;
  collections: GcStatistics;
  timeline: TimelineData;
  sites: SiteData;
  /** Only with native=on. */
  native_sites?: SiteData;
  memory_parts: MemoryPart[] | null;
  holders: Holders;
  /** Only with a heap dump. */
  waste?: Listing<WasteRow>;
}

/** The page of heap dumps without a log. */
interface DumpPageData {
  process: { command_line: string; pid: number; runtime_version: string; collector: string };
  leaks: Diagnosis & { file: string; time_ms: number; heap_objects: number; heap_bytes: number };
  holders: Holders;
  waste: Listing<WasteRow>;
}

interface Part {
  /** What was left out to keep the page small. */
  omissions: string[];
}

/** A report as --json gives it. */
interface Listing<Row> extends Part {
  heading: string;
  notes: string[];
  rows: Row[];
  skipped: number;
}

interface Summary {
  notes: string[];
  file: string;
  format: string;
  state: string;
  complete: boolean;
  command_line: string | null;
  pid: number | null;
  start_unix_us: number;
  runtime_version: string | null;
  collector: string | null;
  duration_ms: number;
  allocated_objects: number;
  allocated_bytes: number;
  live_objects: number;
  live_bytes: number;
  peak_live_bytes: number | null;
  peak_gc: number | null;
  peak_at_end: boolean;
  peak_lower_bytes: number | null;
  gcs: number;
  major_gcs: number | null;
  heap_bytes: number | null;
  rss_bytes: number | null;
}

interface Frame {
  readable_method: string;
  file: string | null;
  line: number | null;
}

interface Backtrace {
  /** Innermost first. */
  frames: Frame[];
  truncated: boolean;
  overflow: boolean;
  /** Whether inner frames are missing. */
  pruned?: boolean;
}

interface Origin extends Backtrace {
  /** The innermost few frames of the program's own. */
  own_frames: Frame[];
  recorded: boolean;
}

interface WasteRow extends Origin {
  title: string;
  readable_type: string;
  objects: number;
  wasted_bytes: number;
  held_by: string;
  id: number;
  advice: string;
}

interface Cause extends Origin {
  kind: string;
  subject: string;
  readable_type: string;
  brief_type: string;
  /** Null for what is no managed object. */
  gc: number | null;
  native_entry: string | null;
  finalizer: Frame | null;
  objects: number;
  growth_bytes: number;
  bytes_per_second: number | null;
  live_bytes: number;
  retained_bytes: number | null;
  estimated: boolean;
  average_age_seconds: number | null;
  held_by: string | null;
  remark: string | null;
  advice: string | null;
  id: string;
  owner: "own" | "library";
  evidence: string[];
  sizes: { time_ms: number; bytes: number }[];
  added_at: Frame[];
}

interface MemoryPart {
  part: string;
  bytes: number;
  percent: number;
  growth_bytes: number;
  bytes_at_peak: number;
}

interface Diagnosis extends Part {
  verdict: "leak" | "none" | "unknown";
  evidence: string;
  next_step: string | null;
  notes: string[];
  cause_count: number;
  causes: Cause[];
  unproven: Cause[];
  minor: Cause[];
  bounded: Cause[];
  working_set: { bytes: number; largest: Cause } | null;
}

interface Counters {
  allocated_objects: number;
  allocated_bytes: number;
  allocated_age: number;
  live_objects: number;
  live_bytes: number;
}

interface TypeRow extends Counters {
  readable_type: string;
  backtraces: number;
}

interface CollectionCost {
  pause_ms: number | null;
  profiler_ms: number | null;
  phases_ms: Record<string, number | null>;
  freed_bytes: number | null;
  promoted_bytes: number | null;
  pinned_objects: number | null;
}

interface CollectionRow extends CollectionCost {
  gc: number;
  time_ms: number;
  kind: CollectionKind | null;
  reason: string | null;
  /** By the profiler. */
  forced: boolean;
  live_bytes: number;
}

interface PauseSummary {
  kind: CollectionKind | "all";
  count: number;
  total_ms: number;
  p50_ms: number;
  p90_ms: number;
  p99_ms: number;
  max_ms: number;
}

interface GcStatistics extends Listing<CollectionRow> {
  total: CollectionCost;
  pauses: PauseSummary[] | null;
}

interface ProcessPoint {
  time_ms: number;
  heap_bytes: number | null;
  rss_bytes: number | null;
}

/** What a collection left. */
interface LivePoint extends ProcessPoint {
  gc: number;
  kind: CollectionKind | null;
  pause_ms: number | null;
  forced: boolean;
  live_bytes: number;
  /** In the order of TimelineData.types. */
  by_type: number[];
}

interface Pause {
  time_ms: number;
  kind: CollectionKind;
  pause_ms: number;
  forced: boolean;
}

interface Mark {
  time_ms: number;
  name: string;
}

interface TimelineData extends Part {
  duration_ms: number;
  /** Empty, unless the growth is outside the managed heap. */
  remark: string;
  types: string[];
  live: LivePoint[];
  process: ProcessPoint[];
  marks: Mark[];
  pauses: Pause[] | null;
}

interface Snapshot {
  gc: number;
  time_ms: number;
  kind: CollectionKind | null;
  /** "collection 7 (major)" */
  moment: string;
  peak: boolean;
  /** Those whose live bytes differ from the previous snapshot's, and by how much. */
  sites: number[];
  changes: number[];
}

/** Parallel lists. Those without a prefix, and the counters, are by site. */
interface SiteData extends Part, Record<keyof Counters, number[]> {
  /** Sites from this one on are sums of pruned contexts, with only outer frames that they share. */
  first_pruned: number;
  types: string[];
  methods: string[];
  readable_methods: string[];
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

interface HolderNode {
  /** Empty for the whole heap, and for the children too small to list. */
  type: string;
  root: string;
  objects: number;
  shallow_bytes: number;
  retained_bytes: number;
  /** Of the sibling that retains most; null without a type. */
  largest_id: number | null;
  largest_retained_bytes: number;
  children: HolderNode[];
}

interface Holders extends Part {
  dump: string;
  /** Null without a log. */
  dump_number: number | null;
  notes: string[];
  tree: HolderNode | null;
}
