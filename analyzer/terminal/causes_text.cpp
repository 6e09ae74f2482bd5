#include "analyzer/terminal/causes_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/table_text.h"
#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kOwnFramesShown = 2;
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

void write_sites(Page& page, const Value& cause, bool has_backtraces) {
  const Value::List& sites = cause["sites"].list();
  const size_t shown = has_backtraces ? sites.size() : std::min(sites.size(), kSitesShown);
  for (size_t index = 0; index < shown; ++index) {
    const Value& site = sites[index];
    page.line(fmt::format("{:<16}{}, {}", index == 0 ? "  sites" : "", count_and_type(site),
                          format_bytes(site["bytes"].count())));
    const std::string lead(18, ' ');
    if (has_backtraces) {
      write_frames(page, site, lead);
    } else {
      write_own_frames(page, site["own_frames"].list(), lead, kOwnFramesShown);
    }
  }
  if (const size_t rest = cause["site_count"].count() - shown; rest > 0) {
    page.line(fmt::format("{:<16}({})", "", count_of(rest, "more site")));
  }
}

void write_cause(Page& page, const Value& cause, size_t number, CauseDetail detail) {
  page.paragraph(cause_title(cause), fmt::format("{}. ", number));
  const Value::List& holders = cause["holders"].list();
  for (const Value& holder : holders) {
    write_path(page, holder.text(), &holder == holders.data() ? kHeldBy : "  and by        ");
  }
  const std::string& kind = cause["kind"].text();
  if (holders.empty() && kind == "managed") {
    write_path(page, "(unknown: no census or heap dump shows it)");
  }
  if (!cause["finalizer"].is_null()) {
    page.line("  finalizer     " + format_frame_briefly(cause["finalizer"]));
  }
  const char* const made_at = kind == "threads"       ? "  started at    "
                              : kind == "descriptors" ? "  opened at     "
                              : kind == "assemblies"  ? "  loaded at     "
                              : kind == "gc_handles"  ? "  created at    "
                                                      : kAllocatedAt;

  const Value::List& made = cause["own_frames"].list();
  if (detail.has_backtraces || made.empty()) {
    write_site(page, cause, made_at, SIZE_MAX);
  } else {
    write_own_frames(page, made, made_at, kOwnFramesShown);
    if (!cause["native_entry"].is_null()) {
      page.line("  through       " + cause["native_entry"].text());
    }
  }
  const Value::List& added = cause["added_at"].list();
  const auto is_shown = [&](const Value& frame) {
    return format_frame(frame) == format_frame(added.front());
  };
  if (!added.empty() &&
      std::ranges::none_of(std::span(made).first(std::min<size_t>(kOwnFramesShown, made.size())),
                           is_shown)) {
    write_own_frames(page, added, "  added at      ", 1);
  }
  if (const std::string size = size_and_age(cause); !size.empty()) {
    page.paragraph(size, "  size, age     ");
  }
  std::vector<std::string> evidence;
  for (const Value& sentence : cause["evidence"].list()) evidence.push_back(sentence.text());
  if (!evidence.empty()) {
    page.paragraph(fmt::format("{}", fmt::join(evidence, " ")), "  evidence      ");
  }
  if (!cause["advice"].is_null()) page.paragraph(cause["advice"].text(), "  advice        ");
  page.line(fmt::format("  id            {}{}", cause["id"].text(),
                        cause["owner"].text() == "own" ? "" : " (in a library)"));
  if (detail.has_sites) write_sites(page, cause, detail.has_backtraces);
}

std::string place_of(const Value& cause) {
  if (!cause["held_by"].is_null()) return " in " + cause["holders"].list().front().text();
  const Value::List& frames = cause["own_frames"].list();
  return frames.empty() ? "" : ", made at " + format_frame_briefly(frames.front());
}

// A line for each of a list that does not decide the verdict.
void write_footnotes(Page& page, const Value& diagnosis, const std::string& key,
                     const std::string& title) {
  const Value::List& causes = diagnosis[key].list();
  if (causes.empty()) return;
  page.line();
  page.line(title);
  for (const Value& cause : causes) {
    const Value& expiry = cause["expiry"];
    page.paragraph(
        fmt::format(
            "{}{}, {}{}", cause["subject"].text(), place_of(cause),
            format_cell(cause["growth_bytes"], Unit::kByteChange),
            expiry.is_null() ? ""
            : expiry["overdue"].count() * 4 >= expiry["members"].count()
                ? "; " + format_count(expiry["overdue"].count()) + " are past their time to expire"
                : "; due to expire within " + format_seconds(expiry["within_seconds"])),
        "  - ");
  }
  if (const uint64_t rest = diagnosis[key + "_count"].count() - causes.size(); rest > 0) {
    page.line(fmt::format("  ({} more)", format_count(rest)));
  }
}

void write_bounded(Page& page, const Value& diagnosis) {
  const Value& working_set = diagnosis["working_set"];
  if (working_set.is_null() && diagnosis["bounded"].list().empty()) return;
  page.line();
  page.line("Large, but no leak:");
  if (!working_set.is_null()) {
    page.paragraph(
        fmt::format(
            "a working set of {}, built from many types and in use until the program "
            "ended; most is {}{}. It is a leak only if this work is meant to go on for ever.",
            format_bytes(working_set["bytes"].count()), count_and_type(working_set["largest"]),
            place_of(working_set["largest"])),
        "  - ");
  }
  for (const Value& cause : diagnosis["bounded"].list()) {
    page.paragraph(fmt::format("{}{}, {}: {}", cause["subject"].text(), place_of(cause),
                               format_bytes(cause["live_bytes"].count()), cause["remark"].text()),
                   "  - ");
  }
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

void write_causes(Page& page, const Value::List& causes, CauseDetail detail) {
  for (size_t index = 0; index < causes.size(); ++index) {
    page.line();
    write_cause(page, causes[index], index + 1, detail);
  }
}

void write_diagnosis(Page& page, const Value& diagnosis, CauseDetail detail) {
  const bool has_causes = diagnosis["cause_count"].count() > 0;
  page.paragraph(diagnosis["headline"].text() +
                 (has_causes ? "" : " " + diagnosis["evidence"].text()));
  if (has_causes) page.paragraph(diagnosis["evidence"].text());
  if (const uint64_t ignored = diagnosis["ignored_count"].count(); ignored > 0) {
    page.line(fmt::format("Ignored: {}.", count_of(ignored, "known cause")));
  }
  const Value::List& shown = diagnosis[has_causes ? "causes" : "unproven"].list();
  if (!has_causes && !diagnosis["next_step"].is_null()) {
    page.paragraph(diagnosis["next_step"].text());
  }
  if (!has_causes && !shown.empty()) {
    page.line();
    page.line("What may be growing:");
  }
  write_causes(page, shown, detail);
  if (const size_t rest =
          diagnosis[has_causes ? "cause_count" : "unproven_count"].count() - shown.size();
      rest > 0) {
    page.line();
    page.line(fmt::format("({} more; --all shows them)", format_count(rest)));
  }
  if (has_causes) write_footnotes(page, diagnosis, "unproven", "Also growing, but unproven:");
  write_footnotes(page, diagnosis, "minor", "Too small to matter so far:");
  if (!has_causes) return write_bounded(page, diagnosis);
  if (diagnosis["next_step"].is_null()) return;
  page.line();
  page.paragraph(diagnosis["next_step"].text());
}

}  // namespace heapbuddy
