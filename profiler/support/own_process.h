#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What the kernel tells about the profiled process. None of it is for a pause.
namespace heapbuddy {

std::string command_line();

// False in a program that embeds Mono.
bool runs_in_mono_itself();

// Nothing if the threads cannot be listed.
std::optional<size_t> count_threads_named(std::string_view name);

// Whether this process is a forked copy of the one with that id.
bool is_forked_from(uint64_t pid);

}  // namespace heapbuddy
