#include "profiler/native/native_names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <utility>

namespace heapbuddy {
namespace {

// Without its parameters, which can be very long.
std::string demangled(const std::string& symbol) {
  const bool is_mangled = symbol.starts_with("_Z");
  const std::unique_ptr<char, void (*)(void*)> name(
      is_mangled ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  const std::string whole = name ? name.get() : symbol;
  return whole.substr(0, whole.find('(', 1));
}

std::string hexadecimal(uintptr_t number) {
  std::array<char, 16> digits{};
  return "0x" +
         std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr);
}

}  // namespace

NativeNames::Named NativeNames::name(std::span<const uintptr_t> return_addresses) {
  Named named;
  // C# code called libc itself if there is no other frame.
  bool is_only_libc = true;
  for (const uintptr_t address : return_addresses) {
    if (runtime_.profiler_code.contains(address)) continue;
    const Code& code = code_at(address);
    if (named.frames.empty() || named.frames.back() != code.frame) {
      named.frames.push_back(code.frame);
    }
    if (runtime_.libc_code.contains(address)) continue;
    is_only_libc = false;
    // Every std::thread starts in the C++ library.
    const bool is_plumbing = code.library.starts_with("libstdc++") && !named.library.empty();
    if (!runtime_.code.contains(address) && !is_plumbing) named.library = code.library;
  }
  if (is_only_libc) named.library = "libc";
  return named;
}

// A function that is not exported has only its offset. Mono has thousands of those, and they are
// told apart by nothing that its user could act on.
const NativeNames::Code& NativeNames::code_at(uintptr_t return_address) {
  if (const auto known = known_.find(return_address); known != known_.end()) return known->second;
  std::string library = "(unloaded library)";
  std::string symbol = "(internal)";
  for_each_object([&](const LoadedObject& object, LoadCounts counts) {
    if (!object.code().contains(return_address - 1)) return true;
    const std::string& path = object.path();
    library = path.empty() ? program_invocation_short_name : path.substr(path.rfind('/') + 1);
    if (const std::string_view name = export_around(return_address - 1, object, counts);
        !name.empty()) {
      symbol = demangled(std::string(name));
    } else if (!runtime_.code.contains(return_address)) {
      symbol = hexadecimal(return_address - object.base());
    }
    return false;
  });
  const FrameId frame =
      contexts_.frame_at(contexts_.method_named(library + "!" + symbol, kNativeAssembly), "", 0);
  return known_[return_address] = {frame, library};
}

// Empty if there is none. dladdr() would read every symbol for each address, and a game engine may
// export a hundred thousand.
std::string_view NativeNames::export_around(uintptr_t address, const LoadedObject& object,
                                            LoadCounts counts) {
  using Export = LoadedObject::Export;
  if (std::exchange(unloads_, counts.unloads) != counts.unloads) exports_.clear();
  const auto [entry, is_new] = exports_.try_emplace(object.base());
  std::vector<Export>& exports = entry->second;
  if (is_new) {
    object.for_each_export([&](const Export& one) { exports.push_back(one); });
    // Of a function's names the shortest comes last, as strdup after __strdup.
    std::ranges::sort(exports, [](const Export& one, const Export& other) {
      return std::pair(one.start, other.name.size()) < std::pair(other.start, one.name.size());
    });
  }
  const auto next = std::ranges::upper_bound(exports, address, {}, &Export::start);
  if (next == exports.begin()) return "";
  const Export& nearest = *std::prev(next);
  return address - nearest.start < nearest.bytes ? nearest.name : "";
}

}  // namespace heapbuddy
