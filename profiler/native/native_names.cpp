#include "profiler/native/native_names.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "profiler/native/loaded_objects.h"

namespace heapbuddy {
namespace {

// Without its parameters, which can be very long.
std::string demangled(const char* symbol) {
  const bool is_mangled = std::string_view(symbol).starts_with("_Z");
  const std::unique_ptr<char, void (*)(void*)> name(
      is_mangled ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr) : nullptr, std::free);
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
  // The names lie in the library, and are copied only if it cannot have gone since. What was
  // unloaded meanwhile is most likely another library, so the search is repeated.
  constexpr int kMaxSearches = 50;
  bool is_settled = false;
  for (int search = 0; search < kMaxSearches && !is_settled; ++search) {
    const uint64_t unloads = load_counts().unloads;
    Dl_info found{};
    if (dladdr(reinterpret_cast<void*>(return_address - 1), &found) == 0 ||
        found.dli_fname == nullptr) {
      break;
    }
    for_each_object([&](const LoadedObject& /*object*/, LoadCounts counts) {
      is_settled = counts.unloads == unloads;
      if (!is_settled) return false;
      const std::string_view path = found.dli_fname;
      library = path.substr(path.rfind('/') + 1);
      if (found.dli_sname != nullptr) {
        symbol = demangled(found.dli_sname);
      } else if (!runtime_.code.contains(return_address)) {
        symbol = hexadecimal(return_address - reinterpret_cast<uintptr_t>(found.dli_fbase));
      }
      return false;
    });
  }
  const FrameId frame =
      contexts_.frame_at(contexts_.method_named(library + "!" + symbol, kNativeAssembly), "", 0);
  return known_[return_address] = {frame, library};
}

}  // namespace heapbuddy
