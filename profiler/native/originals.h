#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "profiler/native/hooks.h"
#include "profiler/native/loaded_objects.h"

// How a hook finds the function that it stands in for, and calls it.
namespace heapbuddy::originals {

// A function's name, as a template argument.
template <size_t kBytes>
struct Name {
  constexpr Name(const char (&literal)[kBytes]) { std::copy_n(literal, kBytes, text.begin()); }

  std::array<char, kBytes> text;
};

template <Name kName>
inline void* original = nullptr;

template <Name kName, class Result, class... Arguments>
Result call(Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(original<kName>)(arguments...);
}

template <Name kName, class Function>
Hook hook(Hook::Group group, Function* replacement) {
  original<kName> = global_function(kName.text.data());
  return {kName.text.data(), group, original<kName>, reinterpret_cast<void*>(replacement)};
}

}  // namespace heapbuddy::originals
