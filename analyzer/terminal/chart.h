#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/terminal/page.h"
#include "libheapbuddy/analysis/run/graph_points.h"

namespace heapbuddy {

// Stacked charts of bytes over a run's points, one above the other on a shared axis.
class Chart {
 public:
  struct Layer {
    char symbol;
    std::vector<uint64_t> bytes;  // one for each point
  };

  // The points must outlive the chart.
  Chart(Page& page, const std::vector<GraphPoint>& points, Axis axis);

  // The first layer is at the bottom.
  void write_layers(const std::vector<Layer>& layers, size_t height) const;

  // The scale, with the letters of the detailed, peak and requested points, and their legend.
  void write_axis() const;

 private:
  size_t column_of(const GraphPoint& point) const;
  std::string label_at(double fraction) const;

  Page& page_;
  const std::vector<GraphPoint>& points_;
  Axis axis_;
  size_t columns_;
  uint64_t end_ = 0;  // of the axis
};

}  // namespace heapbuddy
