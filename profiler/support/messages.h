#pragma once

#include <cstddef>
#include <string_view>

// What the module prints. The program shares these streams, and their reader may have stalled.
namespace heapbuddy {

// Whether a write of up to PIPE_BUF bytes would return at once, and still leave half of a pipe to
// the program's own writes.
bool can_write_now(int descriptor, size_t bytes);

// "heap-buddy: text" on standard error, with control characters replaced. It never waits: a line
// that does not fit is kept for a later call, up to a limit. Not for a pause.
void print_message(std::string_view text);

// Prints the lines that were kept, as far as they fit now.
void flush_messages();

}  // namespace heapbuddy
