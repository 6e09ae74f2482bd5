#include "analyzer/outline/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kSitesShown = 12;

// In the shortest unit of time that makes it a readable number.
std::string format_rate(double bytes_per_second) {
  if (bytes_per_second >= 10) return format_cell(bytes_per_second, Unit::kBytes) + "/s";
  return format_cell(bytes_per_second * 3600, Unit::kBytes) + "/h";
}

std::string format_seconds(const Value& seconds) {
  return format_milliseconds(seconds.number() * 1e3);
}

std::string count_and_type(const Value& row) {
  return fmt::format("{} {}", format_count(row["objects"].count()), brief_type(row["type"].text()));
}

std::string size_and_age(const Value& cause) {
  std::vector<std::string> parts;
  const bool is_exact = !cause["estimated"].truth();
  const std::string live =
      (is_exact ? "" : "about ") + format_cell(cause["live_bytes"], Unit::kBytes);
  if (cause["retained_bytes"].is_null()) {
    if (cause["live_bytes"].count() != 0 && cause["peak_bytes"].is_null()) {
      parts.push_back(live + " live");
    }
  } else {
    const std::string retained = format_cell(cause["retained_bytes"], Unit::kBytes);
    parts.push_back("retains " + retained +
                    (retained == live ? "" : " alone, " + live + " with others"));
  }
  const uint64_t native_bytes = cause["native_bytes"].count();
  if (native_bytes != 0 && native_bytes != cause["growth_bytes"].count()) {
    parts.push_back(format_bytes(native_bytes) + " of the growth is native");
  }
  if (!cause["average_age_seconds"].is_null()) {
    parts.push_back(fmt::format("{} old on average, up to {}",
                                format_seconds(cause["average_age_seconds"]),
                                format_seconds(cause["oldest_age_seconds"])));
  }
  if (!cause["remark"].is_null()) parts.push_back(cause["remark"].text());
  return fmt::format("{}", fmt::join(parts, "; "));
}

Fact sites_fact(const Value& cause, bool has_backtraces) {
  const Value::List& sites = cause["sites"].list();
  const size_t shown = has_backtraces ? sites.size() : std::min(sites.size(), kSitesShown);
  FrameLines all;
  for (size_t index = 0; index < shown; ++index) {
    const Value& site = sites[index];
    all.lines.push_back(count_and_type(site) + ", " + format_bytes(site["bytes"].count()));
    const FrameLines place = has_backtraces ? backtrace_lines(site) : site_fact("", site).text;
    for (const std::string& line : place.lines) all.lines.push_back("  " + line);
    all.frames.insert(all.frames.end(), place.frames.begin(), place.frames.end());
  }
  if (const size_t rest = cause["site_count"].count() - shown; rest > 0) {
    all.lines.push_back("(" + count_of(rest, "more site") + ")");
  }
  return frames_fact("sites", std::move(all));
}

const char* site_label(const std::string& kind) {
  return kind == "threads"       ? "started at"
         : kind == "descriptors" ? "opened at"
         : kind == "assemblies"  ? "loaded at"
         : kind == "gc_handles"  ? "created at"
                                 : "allocated at";
}

// The holders, and the lines that made and added the objects.
std::vector<Fact> places_of(const Value& cause, bool has_backtraces) {
  std::vector<Fact> facts;
  for (const Value& holder : cause["holders"].list()) {
    facts.push_back(path_fact(facts.empty() ? "held by" : "and by", holder.text()));
  }
  const std::string& kind = cause["kind"].text();
  if (facts.empty() && kind == "managed") {
    facts.push_back(prose_fact("held by", "(unknown: no census or heap dump shows it)"));
  }
  if (!cause["finalizer"].is_null()) {
    facts.push_back(frames_fact("finalizer", own_frame_lines({cause["finalizer"]}, 1)));
  }
  const bool is_in_pool = cause["shape"].text() == "pool_threads";
  const Fact made = site_fact(
      is_in_pool && cause["owner"].text() == "own" ? "working in" : site_label(kind), cause);
  facts.push_back(has_backtraces ? frames_fact(made.label, backtrace_lines(cause)) : made);
  if (!has_backtraces && !cause["native_entry"].is_null()) {
    facts.push_back(code_fact("through", cause["native_entry"].text()));
  }
  const Value::List& added = cause["added_at"].list();
  const auto is_adder = [&](const Value& frame) {
    return format_frame(frame) == format_frame(added.front());
  };
  if (!added.empty() && std::ranges::none_of(made.text.frames, is_adder)) {
    facts.push_back(frames_fact("added at", own_frame_lines(added, 1)));
  }
  return facts;
}

std::vector<Fact> facts_of(const Value& cause, CauseDetail detail) {
  std::vector<Fact> facts = places_of(cause, detail.has_backtraces);
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) facts.push_back(prose_fact(label, text));
  };
  add("size, age", size_and_age(cause));
  add("evidence", sentences_of(cause["evidence"].list()));
  add("advice", sentences_of({cause["advice"]}));
  add("id", cause["id"].text() + (cause["owner"].text() == "own" ? "" : " (in a library)"));
  if (detail.has_sites) facts.push_back(sites_fact(cause, detail.has_backtraces));
  return facts;
}

// For an item of `list`: the holder or, without one, the line.
std::string place_in(Block& list, const Value& cause) {
  if (!cause["held_by"].is_null()) {
    return " in " + readable_type(cause["holders"].list().front().text());
  }
  const Value::List& frames = cause["own_frames"].list();
  if (frames.empty()) return "";
  list.frames.push_back(frames.front());
  return ", made at " + format_frame_briefly(frames.front());
}

std::string expiry_of(const Value& expiry) {
  if (expiry.is_null()) return "";
  return expiry["overdue"].count() * 4 >= expiry["members"].count()
             ? "; " + format_count(expiry["overdue"].count()) + " are past their time to expire"
             : "; due to expire within " + format_seconds(expiry["within_seconds"]);
}

// An item for each of a list that does not decide the verdict.
void add_footnotes(Outline& outline, const Value& diagnosis, const std::string& key,
                   const std::string& title) {
  const Value::List& causes = diagnosis[key].list();
  if (causes.empty()) return;
  Block& list = outline.emplace_back(Block{{title}});
  for (const Value& cause : causes) {
    list.items.push_back(fmt::format("{}{}, {}{}", cause["subject"].text(), place_in(list, cause),
                                     format_cell(cause["growth_bytes"], Unit::kByteChange),
                                     expiry_of(cause["expiry"])));
  }
  if (const uint64_t rest = diagnosis[key + "_count"].count() - causes.size(); rest > 0) {
    list.items.push_back(fmt::format("({} more)", format_count(rest)));
  }
}

void add_bounded(Outline& outline, const Value& diagnosis) {
  Block list = {{"Large, but no leak:"}};
  if (const Value& working_set = diagnosis["working_set"]; !working_set.is_null()) {
    list.items.push_back(fmt::format(
        "a working set of {}, built from many types and in use until the program "
        "ended; most is {}{}. It is a leak only if this work is meant to go on for ever.",
        format_bytes(working_set["bytes"].count()), count_and_type(working_set["largest"]),
        place_in(list, working_set["largest"])));
  }
  for (const Value& cause : diagnosis["bounded"].list()) {
    list.items.push_back(fmt::format("{}{}, {}: {}", cause["subject"].text(), place_in(list, cause),
                                     format_bytes(cause["live_bytes"].count()),
                                     cause["remark"].text()));
  }
  if (!list.items.empty()) outline.push_back(std::move(list));
}

}  // namespace

std::string cause_title(const Value& cause) {
  if (cause["advice"].is_null()) {
    return fmt::format("{}, {}", cause["subject"].text(),
                       format_bytes(cause["live_bytes"].count()));
  }
  const Value& rate = cause["bytes_per_second"];
  // Descriptors and assemblies are only counted.
  if (cause["growth_bytes"].count() == 0) return cause["subject"].text();
  return fmt::format("{}, {}{}{}", cause["subject"].text(),
                     cause["estimated"].truth() ? "about " : "",
                     format_cell(cause["growth_bytes"], Unit::kByteChange),
                     rate.is_null() ? "" : " (" + format_rate(rate.number()) + ")");
}

void add_causes(Outline& outline, const Value::List& causes, CauseDetail detail) {
  size_t number = 0;
  for (const Value& cause : causes) {
    outline.push_back({.paragraphs = {cause_title(cause)},
                       .facts = facts_of(cause, detail),
                       .number = ++number,
                       .cause = cause});
  }
}

Outline diagnosis_outline(const Value& diagnosis, CauseDetail detail) {
  const bool has_causes = diagnosis["cause_count"].count() > 0;
  const Value& next_step = diagnosis["next_step"];
  std::vector<std::string> verdict = {diagnosis["headline"].text(), diagnosis["evidence"].text()};
  if (!has_causes) verdict = {sentences_of({diagnosis["headline"], diagnosis["evidence"]})};
  if (const uint64_t ignored = diagnosis["ignored_count"].count(); ignored > 0) {
    verdict.push_back(fmt::format("Ignored: {}.", count_of(ignored, "known cause")));
  }
  if (!has_causes && !next_step.is_null()) verdict.push_back(next_step.text());
  Outline outline = {{std::move(verdict)}};

  const Value::List& shown = diagnosis[has_causes ? "causes" : "unproven"].list();
  if (!has_causes && !shown.empty()) outline.push_back({{"What may be growing:"}});
  add_causes(outline, shown, detail);
  const size_t all = diagnosis[has_causes ? "cause_count" : "unproven_count"].count();
  if (all > shown.size()) {
    outline.push_back({{"(" + format_count(all - shown.size()) + " more; --all shows them)"}});
  }
  if (has_causes) add_footnotes(outline, diagnosis, "unproven", "Also growing, but unproven:");
  add_footnotes(outline, diagnosis, "minor", "Too small to matter so far:");
  if (!has_causes) add_bounded(outline, diagnosis);
  if (has_causes && !next_step.is_null()) outline.push_back({{next_step.text()}});
  return outline;
}

}  // namespace heapbuddy
