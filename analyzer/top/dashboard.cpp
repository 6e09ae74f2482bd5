#include "analyzer/top/dashboard.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "analyzer/outline/causes.h"
#include "analyzer/terminal/page.h"
#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

constexpr size_t kLabelWidth = 8;
constexpr size_t kFigureWidth = 10;
constexpr size_t kComfortableNameWidth = 24;
constexpr size_t kMaxNameWidth = 70;
constexpr size_t kMinNameWidth = 8;

std::string fitted(std::string_view text, size_t width) {
  return padded_right(ellipsized(printable(text), width), width);
}

// "List<String>" for "System.Collections.Generic.List<System.String>", if the whole is too wide.
std::string fitted_type(const std::string& type, size_t width) {
  const std::string whole = readable_type(type);
  return fitted(whole.size() <= width ? whole : brief_type(type), width);
}

// A site loses its start, since the method and the line are at its end.
std::string fitted_site(std::string_view site, size_t width) {
  for (size_t dot = 0;
       site.size() > width && (dot = site.find('.')) < site.rfind('.', site.rfind("  "));) {
    site.remove_prefix(dot + 1);
  }
  return fitted(site, width);
}

ScreenLine title_line(const Value& fields, size_t columns) {
  const Value& name = fields[fields["command_line"].is_null() ? "file" : "command_line"];
  std::string status = fmt::format("  {}, {} ", fields["state"].text(),
                                   format_cell(fields["duration_ms"], Unit::kMilliseconds));
  if (!fields["pid"].is_null()) status.insert(0, fmt::format("  pid {}", fields["pid"].count()));
  return {
      {fitted(" " + name.text(), columns - std::min(columns, status.size())), Emphasis::kInverse},
      {status, Emphasis::kInverse}};
}

ScreenLine figure_line(const char* label, const std::string& figure) {
  return {{padded_right(label, kLabelWidth)},
          {padded_right(figure, kFigureWidth + 1), Emphasis::kStrong}};
}

std::vector<ScreenLine> program_lines(const Value& fields) {
  const auto bytes = [&](const char* key) { return format_cell(fields[key], Unit::kBytes); };
  const auto time = [&](const char* key) { return format_cell(fields[key], Unit::kMilliseconds); };

  const bool has_rate = !fields["allocated_bytes_per_second"].is_null();
  ScreenLine rate =
      figure_line("Rate", bytes("allocated_bytes_per_second") + (has_rate ? "/s" : ""));
  if (has_rate) rate.push_back({"over the last " + time("rate_span_ms") + "; "});
  rate.push_back({bytes("allocated_bytes") + " allocated in all"});

  ScreenLine live = figure_line("Live", bytes("live_bytes"));
  if (fields["gc"].is_null()) {
    live.push_back({"nothing collected yet"});
  } else {
    live.push_back(
        {fmt::format("{} after collection {}", bytes("survived_bytes"), fields["gc"].count())});
  }
  // A classic log has neither pauses nor kinds.
  if (!fields["gc"].is_null() && !fields["pauses"].is_null()) {
    live.push_back({fields["after_major"].truth() ? " (major)" : " (minor)"});
  }
  if (fields["includes_garbage"].truth()) live.push_back({"; garbage counts"});

  ScreenLine growth = figure_line("Growth", format_cell(fields["growth_bytes"], Unit::kByteChange));
  growth.push_back(
      {fields["growth_bytes"].is_null()
           ? "needs two collections"
           : fmt::format("from collection {} to {}, in {}", fields["growth_from_gc"].count(),
                         fields["growth_to_gc"].count(), time("growth_span_ms"))});

  ScreenLine memory = figure_line("RSS", bytes("rss_bytes"));
  memory.push_back({"heap capacity " + bytes("heap_bytes")});

  ScreenLine pauses = {{padded_right("Pauses", kLabelWidth)}};
  if (fields["pauses"].is_null() || fields["pauses"].list().empty()) {
    pauses.push_back({fields["pauses"].is_null() ? "n/a" : "none yet"});
  } else {
    for (const Value& pause : fields["pauses"].list()) {
      const bool is_major = pause["kind"].text() == "major";
      const bool is_latest = pauses.size() == 1;
      const std::string text =
          format_cell(pause["pause_ms"], Unit::kMilliseconds) + (is_major ? " major" : "");
      pauses.push_back(is_latest ? Span{padded_right(text, kFigureWidth - 1), Emphasis::kStrong}
                                 : Span{"  " + text});
    }
  }
  return {rate, live, growth, memory, pauses};
}

// Those of a twentieth of RSS or more.
std::string describe_parts(const Value::List& parts) {
  std::vector<std::string> texts;
  for (const Value& part : parts) {
    if (part["percent"].number() >= 5) {
      texts.push_back(part["part"].text() + " " + format_cell(part["bytes"], Unit::kBytes));
    }
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string describe_holders(const Value::List& holders) {
  std::vector<std::string> texts;
  for (const Value& row : holders) {
    texts.push_back(row["holder"].text() + " " + format_cell(row["bytes"], Unit::kBytes));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

// Wraps text over as many lines as it takes, with one span for each word.
void append_wrapped(std::vector<ScreenLine>& lines, const char* label, const std::string& note,
                    size_t columns) {
  const std::string words = printable(note) + " ";
  lines.push_back({{padded_right(label, kLabelWidth)}});
  size_t used = kLabelWidth;
  for (size_t start = 0, end = 0; (end = words.find(' ', start)) != words.npos; start = end + 1) {
    std::string word = words.substr(start, end - start);
    if (used > kLabelWidth && used + 1 + display_width(word) > columns) {
      lines.push_back({{std::string(kLabelWidth, ' ')}});
      used = kLabelWidth;
    }
    if (used > kLabelWidth) word.insert(0, " ");
    used += display_width(word);
    lines.back().push_back({word});
  }
}

// The verdict, and a line for each cause.
std::vector<ScreenLine> verdict_lines(const Value& fields, size_t columns) {
  if (fields["verdict"].is_null()) return {};
  const size_t room = columns - std::min(columns, kLabelWidth);
  const Value::List& causes = fields["causes"].list();
  const std::string& headline = fields["headline"].text();
  std::vector<ScreenLine> lines = {
      {{padded_right("Verdict", kLabelWidth)}, {headline, Emphasis::kStrong}}};
  if (causes.empty()) {
    lines.back().push_back(
        {" " + printable(fields[fields["next_step"].is_null() ? "evidence" : "next_step"].text())});
  }
  for (const Value& cause : causes) {
    const Value::List& frames = cause["own_frames"].list();
    const std::string holder = cause["held_by"].is_null() ? "" : " in " + cause["held_by"].text();
    const std::string site = frames.empty() ? "" : ", from " + format_frame_briefly(frames.front());
    lines.push_back({{std::string(kLabelWidth, ' ')},
                     {ellipsized(printable(cause_title(cause) + holder + site), room)}});
  }
  return lines;
}

class TableLayout {
 public:
  TableLayout(const Table& table, std::string sorted_by, size_t width)
      : columns_(table.columns),
        sorted_by_(std::move(sorted_by)),
        has_sites_(table.noun == "site") {
    const size_t names = has_sites_ ? 2 : 1;
    const auto need = [&](const Column& column) {
      return column.key == sorted_by_ ? 0 : -column.drop_order;
    };
    while (columns_.size() * kFigureWidth + names * kComfortableNameWidth > width) {
      const auto least_needed = std::min_element(
          columns_.begin(), columns_.end(),
          [&](const Column& one, const Column& other) { return need(one) < need(other); });
      if (need(*least_needed) == 0) break;
      columns_.erase(least_needed);
    }
    const size_t room = std::clamp(width - std::min(width, columns_.size() * kFigureWidth),
                                   names * kMinNameWidth, names * kMaxNameWidth);
    type_width_ = has_sites_ ? room * 2 / 5 : room;
    site_width_ = room - type_width_;
  }

  ScreenLine titles() const {
    ScreenLine line = names("Type", "Allocated at", Emphasis::kStrong);
    for (const Column& column : columns_) {
      line.push_back({std::string(kFigureWidth - column.title.size(), ' ')});
      line.push_back(
          {column.title, column.key == sorted_by_ ? Emphasis::kInverse : Emphasis::kStrong});
    }
    return line;
  }

  ScreenLine cells(const Value& row) const {
    ScreenLine line = names(
        row["type"].text(),
        row["site"].is_null() ? "(no frames)" : format_frame_briefly(row["site"]), Emphasis::kNone);
    for (const Column& column : columns_) {
      const std::string text = format_cell(row[column.key], column.unit);
      const bool is_nothing = row[column.key].is_null() || row[column.key].number() == 0;
      line.push_back(
          {padded_left(" " + text, kFigureWidth), is_nothing ? Emphasis::kFaint : Emphasis::kNone});
    }
    return line;
  }

 private:
  ScreenLine names(const std::string& type, std::string_view site, Emphasis emphasis) const {
    ScreenLine line = {{fitted_type(type, type_width_), emphasis}};
    if (has_sites_) line.push_back({"  " + fitted_site(site, site_width_ - 2), emphasis});
    return line;
  }

  std::vector<Column> columns_;
  std::string sorted_by_;
  bool has_sites_;
  size_t type_width_ = 0;
  size_t site_width_ = 0;
};

}  // namespace

std::vector<ScreenLine> dashboard_lines(const Report& report, ScreenSize size) {
  const Value fields(report.fields);
  std::vector<ScreenLine> lines = {title_line(fields, size.columns)};
  std::ranges::move(verdict_lines(fields, size.columns), std::back_inserter(lines));
  std::ranges::move(program_lines(fields), std::back_inserter(lines));
  if (const Value& parts = fields["memory_parts"]; !parts.is_null()) {
    append_wrapped(lines, "Parts", describe_parts(parts.list()), size.columns);
  }
  if (const Value::List& holders = fields["holders"].list(); !holders.empty()) {
    append_wrapped(lines, "Holders", describe_holders(holders), size.columns);
  }
  for (const std::string& note : report.notes) append_wrapped(lines, "Note", note, size.columns);
  lines.emplace_back();

  const Table& table = *report.table;
  const TableLayout layout(table, fields["sort"].text(), size.columns);
  lines.push_back(layout.titles());
  const size_t room = size.rows - std::min(size.rows, lines.size());
  const size_t all = table.size + table.skipped;
  const size_t shown = std::min(table.size, all <= room || room == 0 ? room : room - 1);
  for (size_t index = 0; index < shown; ++index) lines.push_back(layout.cells(table.row(index)));
  if (shown < all) {
    lines.push_back({{"(" + count_of(all - shown, "more " + table.noun) + ")", Emphasis::kFaint}});
  }
  if (all == 0) lines.push_back({{"(no " + table.noun + "s)", Emphasis::kFaint}});
  return lines;
}

ScreenLine key_line(const std::vector<KeyHint>& hints) {
  ScreenLine line;
  for (const KeyHint& hint : hints) {
    if (!line.empty()) line.push_back({"  "});
    line.push_back({std::string(hint.key) + " ", Emphasis::kStrong});
    line.push_back({hint.action, hint.is_on ? Emphasis::kInverse : Emphasis::kNone});
  }
  return line;
}

}  // namespace heapbuddy
