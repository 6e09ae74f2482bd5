#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/cli/invocation.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/file.h"

// An Error is how the product refuses bad input. Any other exception is a finding, like a crash.
namespace heapbuddy::fuzz {

constexpr const char* kInput = "input";

template <class Action>
bool is_accepted(Action action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::string> words_of(std::string_view line);

// Writes the file kInput, in the current folder.
void save_input(Bytes bytes);

// So that mutations get past the checksums of the records that start at `offset`.
// Returns where the last whole one starts.
size_t repair_records(std::vector<uint8_t>& bytes, size_t offset);

// A custom mutator for a file of records. Plain mutations that change a record's length break its
// frame, so without this no small number would ever become a large one.
size_t mutate_records(uint8_t* data, size_t size, size_t max_size, unsigned seed, size_t offset);

// Runs commands of the analyzer, in this process, on kInput.
void run_commands(const std::vector<std::string_view>& lines);
void run_log_commands();

}  // namespace heapbuddy::fuzz
