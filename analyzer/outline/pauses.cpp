#include "analyzer/outline/pauses.h"

#include <functional>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

Block promotions_block(const Value::List& sites) {
  Block block = {{"Promoted most by minor collections"}};
  for (const Value& site : sites) {
    FrameLines lines = own_frame_lines(site["own_frames"].list(), 1);
    lines.lines = {brief_type(site["type"].text()) +
                   (lines.lines.empty() ? "" : " from " + lines.lines.front())};
    block.facts.push_back(
        frames_fact(format_bytes(site["promoted_bytes"].count()), std::move(lines)));
  }
  return block;
}

Block percentiles_block(Value::List kinds) {
  return {.paragraphs = {"The program's own pauses, without forced ones and the shutdown's"},
          .table = make_table({{"kind", "Kind", Unit::kText},
                               {"own_count", "Count"},
                               {"own_total_ms", "Total", Unit::kMilliseconds},
                               {"p50_ms", "Median", Unit::kMilliseconds},
                               {"p90_ms", "90%", Unit::kMilliseconds},
                               {"p99_ms", "99%", Unit::kMilliseconds},
                               {"max_ms", "Longest", Unit::kMilliseconds}},
                              "kind", std::move(kinds), SIZE_MAX, std::identity())};
}

}  // namespace

Outline pauses_outline(const Report& report) {
  Outline outline = {{{report.heading}}};
  const Value fields(report.fields);
  if (report.table->size == 0 || fields["pauses"].is_null()) return outline;
  const Value& diagnosis = fields["diagnosis"];
  outline.push_back({{sentences_of({diagnosis["cost"], diagnosis["cause"], diagnosis["advice"]})}});

  Value::List kinds = fields["pauses"].list();
  std::erase_if(kinds, [](const Value& kind) { return kind["own_count"].count() == 0; });
  if (kinds.empty()) return outline;
  outline.back().paragraphs.emplace_back(
      "'heap-buddy churn' shows which lines make the garbage, and how to make less.");
  if (const Value::List& sites = fields["promoting_sites"].list(); !sites.empty()) {
    outline.push_back(promotions_block(sites));
  }
  outline.push_back(percentiles_block(std::move(kinds)));
  return outline;
}

Value reason_of(const Value& collection) {
  const Value& reason = collection["reason"];
  return collection["forced"].truth() ? reason.text() + " (forced)" : reason;
}

}  // namespace heapbuddy
