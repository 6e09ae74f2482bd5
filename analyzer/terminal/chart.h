#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analyzer/terminal/page.h"
#include "libheapbuddy/analysis/snapshots.h"

namespace heapbuddy {

// Stacked charts of bytes over a run's snapshots, one above the other on a shared axis.
class Chart {
 public:
  struct Layer {
    char symbol;
    std::vector<uint64_t> bytes;  // one for each snapshot
  };

  // The snapshots must outlive the chart.
  Chart(Page& page, const std::vector<Snapshot>& snapshots, Axis axis);

  // The first layer is at the bottom.
  void write_layers(const std::vector<Layer>& layers, size_t height) const;

  // The scale, with the letters of the detailed, peak and requested snapshots, and their legend.
  void write_axis() const;

 private:
  size_t column_of(const Snapshot& snapshot) const;
  std::string label_at(double fraction) const;

  Page& page_;
  const std::vector<Snapshot>& snapshots_;
  Axis axis_;
  size_t columns_;
  uint64_t end_ = 0;  // of the axis
};

}  // namespace heapbuddy
