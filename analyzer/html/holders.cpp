#include "analyzer/html/holders.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/heap/census_reports.h"

namespace heapbuddy {
namespace {

constexpr const char* kRetainedMeans =
    " Retained bytes are those that would be freed with these objects.";

// The id of a single holder, or of the largest among siblings.
std::string largest_of(const HolderNode& node) {
  if (node.type.empty() || node.largest == kNoObject) return "";
  return node.largest_retained_bytes == node.retained_bytes
             ? fmt::format("#{}", node.largest)
             : fmt::format("largest #{}, {}", node.largest,
                           format_bytes(node.largest_retained_bytes));
}

Value row_of(const HolderNode& node, size_t depth) {
  Value::Object row = type_names(node.type.empty() ? "(smaller holders)" : node.type);
  append(row, {{"depth", depth},
               {"root", node.root},
               {"largest", largest_of(node)},
               {"objects", node.objects},
               {"shallow_bytes", node.shallow_bytes},
               {"retained_bytes", node.retained_bytes}});
  return row;
}

// Returns whether something lies deeper than `max_depth`.
bool add_rows(const HolderNode& parent, size_t depth, size_t max_depth, Value::List& rows) {
  if (depth == max_depth) {
    return parent.retained_bytes > parent.shallow_bytes && !parent.type.empty();
  }
  bool is_cut = false;
  for (const HolderNode& child : parent.children) {
    rows.push_back(row_of(child, depth));
    is_cut |= add_rows(child, depth + 1, max_depth, rows);
  }
  return is_cut;
}

}  // namespace

PageSection dump_holders(const PageAnalysis& analysis, size_t max_depth) {
  const HolderNode& tree = *analysis.dominator_tree;
  Value::List rows;
  const bool is_cut = add_rows(tree, 0, max_depth, rows);
  const std::string advice = fmt::format(
      " 'heap-buddy inspect {}' shows what object #ID contains.",
      analysis.dump_number ? fmt::format("LOG ID --dump {}", *analysis.dump_number) : "DUMP ID");
  // A heap without contents has no report of waste either.
  const std::string caption =
      fmt::format("The dominator tree of {}, {} in all.{}{}{}", analysis.dump,
                  format_bytes(tree.retained_bytes), kRetainedMeans,
                  is_cut ? " It is cut after " + count_of(max_depth, "level") + "." : "",
                  analysis.waste ? advice : "");
  return {"retained --by tree",
          {{{caption}}},
          analysis.dump_notes,
          {{"heap_bytes", tree.retained_bytes}, {"rows", std::move(rows)}}};
}

PageSection census_holders(const Profile& profile, size_t max_depth) {
  const Report report = census_tree(profile, SIZE_MAX);
  Value::List rows;
  for (size_t index = 0; index < report.table->size; ++index) {
    const Value row = report.table->row(index);
    if (row["depth"].count() >= max_depth) continue;
    const HolderNode node = {row["type"].text(),
                             row["root"].is_null() ? "" : row["root"].text(),
                             row["objects"].count(),
                             row["shallow_bytes"].count(),
                             row["retained_bytes"].count(),
                             {}};
    rows.push_back(row_of(node, row["depth"].count()));
  }
  return {"retained --by tree",
          {{{report.heading + kRetainedMeans}}},
          report.notes,
          {{"heap_bytes", Value(report.fields)["heap_bytes"]}, {"rows", std::move(rows)}}};
}

}  // namespace heapbuddy
