#include "analyzer/terminal/chart.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr size_t kLabelWidth = 8;
constexpr size_t kMargin = kLabelWidth + 2;
constexpr size_t kMaxColumns = 240;
constexpr size_t kRowsPerLabel = 4;
constexpr size_t kMinColumnsPerLabel = 16;

double total_of(const std::vector<Chart::Layer>& layers, size_t point) {
  double total = 0;
  for (const Chart::Layer& layer : layers) total += static_cast<double>(layer.bytes[point]);
  return total;
}

char symbol_at(const std::vector<Chart::Layer>& layers, size_t point, double level) {
  for (const Chart::Layer& layer : layers) {
    level -= static_cast<double>(layer.bytes[point]);
    if (level < 0) return layer.symbol;
  }
  return ' ';
}

uint64_t rounded(double amount) {
  return static_cast<uint64_t>(std::min(std::round(amount), 0x1p63));
}

}  // namespace

Chart::Chart(Page& page, const std::vector<GraphPoint>& points, Axis axis)
    : page_(page),
      points_(points),
      axis_(axis),
      columns_(std::min(page.bounded_width() - kMargin, kMaxColumns)) {
  for (const GraphPoint& point : points) end_ = std::max(end_, point.position(axis));
}

size_t Chart::column_of(const GraphPoint& point) const {
  if (end_ == 0) return 0;
  const double fraction = static_cast<double>(point.position(axis_)) / static_cast<double>(end_);
  return std::min(static_cast<size_t>(fraction * static_cast<double>(columns_)), columns_ - 1);
}

std::string Chart::label_at(double fraction) const {
  const uint64_t position = rounded(fraction * static_cast<double>(end_));
  return axis_ == Axis::kTime ? format_milliseconds(milliseconds_of_us(position))
                              : format_bytes(position);
}

void Chart::write_layers(const std::vector<Layer>& layers, size_t height) const {
  // A column shows the peak, or else the tallest of its points; one without any shows the
  // latest.
  std::vector<size_t> shown(columns_);
  size_t next = 0;
  for (size_t column = 0; column < columns_; ++column) {
    const size_t first = next;
    while (next < points_.size() && column_of(points_[next]) <= column) ++next;
    const auto rank = [&](size_t i) { return std::pair(points_[i].is_peak, total_of(layers, i)); };
    shown[column] = std::max<size_t>(next, 1) - 1;
    for (size_t i = first; i < next; ++i) {
      if (rank(i) > rank(shown[column])) shown[column] = i;
    }
  }
  double top = 0;
  for (const size_t point : shown) top = std::max(top, total_of(layers, point));
  if (top == 0) height = 1;

  const double step = top / static_cast<double>(height);
  for (size_t row = height; row > 0; --row) {
    const auto level = static_cast<double>(row);
    const bool is_labelled = (height - row) % kRowsPerLabel == 0;
    std::string line =
        padded_left(is_labelled ? format_bytes(rounded(level * step)) : "", kLabelWidth) + " |";
    for (const size_t point : shown) line += symbol_at(layers, point, (level - 0.5) * step);
    page_.unfitted_line(line);
  }
}

void Chart::write_axis() const {
  // In rising order of precedence.
  constexpr std::string_view kMarks = "-DRPM";
  std::string marks(columns_, '-');
  for (const GraphPoint& one : points_) {
    const size_t rank = one.is_marked      ? 4
                        : one.is_peak      ? 3
                        : one.is_requested ? 2
                        : one.is_detailed  ? 1
                                           : 0;
    char& mark = marks[column_of(one)];
    mark = kMarks[std::max(rank, kMarks.find(mark))];
  }
  page_.unfitted_line(padded_left("0", kLabelWidth) + " +" + marks);

  std::string labels = padded_left("0", kMargin);
  const size_t count = std::max<size_t>(1, columns_ / kMinColumnsPerLabel);
  for (size_t i = 1; i <= count && end_ > 0; ++i) {
    const std::string label = label_at(static_cast<double>(i) / static_cast<double>(count));
    labels += padded_left(label, kMargin + columns_ * i / count - labels.size());
  }
  page_.unfitted_line(labels);
  page_.paragraph(std::string(axis_ == Axis::kTime ? "Time" : "Bytes allocated") +
                      ". Snapshots: P peak, R requested, D detailed" +
                      (marks.find('M') != std::string::npos ? ", M mark." : "."),
                  std::string(kMargin, ' '));
}

}  // namespace heapbuddy
