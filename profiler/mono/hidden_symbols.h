#pragma once

#include <cstddef>
#include <optional>

namespace heapbuddy {

// Finds what a loaded object has but does not export, if its file is not stripped and has not been
// replaced since. The object is the one that holds `neighbour`. `variable_size` is nothing for a
// function; a compiler may shrink a static variable, which then is not found.
void* find_hidden_symbol(const void* neighbour, const char* name,
                         std::optional<size_t> variable_size);

}  // namespace heapbuddy
