#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {

// A census as its record has it. Only the head has been read, which takes next to no time.
class PackedCensus {
 public:
  // Copies the body. Throws FormatError.
  explicit PackedCensus(Bytes body);
  PackedCensus(const CensusHead& head, Bytes entries);

  const CensusHead& head() const { return head_; }
  Bytes body() const;

 private:
  friend struct Census;

  CensusHead head_;
  std::shared_ptr<const std::string> body_;
};

// A census with its entries. All indexes and bands in it are valid; contexts are not checked.
struct Census {
  // Throws FormatError.
  explicit Census(const PackedCensus& packed);

  const CensusType& type_of(uint32_t node) const { return types[nodes[node].type]; }
  // In order, as the next census takes them.
  std::vector<uint64_t> sorted_keys() const;

  CensusHead head;
  std::vector<CensusType> types;
  std::vector<CensusNode> nodes;
  std::vector<CensusOrigin> origins;  // by node
  std::vector<CensusLink> links;
  std::vector<uint64_t> keys;  // of each node's path

 private:
  std::shared_ptr<const std::string> body_;  // which the texts point into
};

}  // namespace heapbuddy
