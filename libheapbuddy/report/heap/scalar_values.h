#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// A field's bits as a number, a truth, a letter or the name of an enumeration's member.
Value scalar_value(const HeapGraph& graph, const FieldDefinition& field, uint64_t bits);

// A struct's fields are listed one by one. This gives the text of a DateTime, a TimeSpan, a decimal
// or a Guid from those; nothing for another struct.
std::optional<std::string> struct_text(const std::map<std::string, uint64_t>& bits_by_name);

// From little-endian UTF-16. A lone surrogate becomes U+FFFD.
std::string utf8_of(const std::u16string& units);

}  // namespace heapbuddy
