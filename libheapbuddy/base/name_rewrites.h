#pragma once

#include <array>

namespace heapbuddy {

// A regular expression and what replaces it. The analyzer applies these with GLib and HeapBuddy.dll
// with .NET, so they keep to the syntax that both have.
struct NameRewrite {
  const char* pattern;
  const char* replacement;
};

// In order, from the types and fields that mcs and Roslyn generate to what their source says.
constexpr auto kGeneratedTypeRewrites = std::to_array<NameRewrite>({
    {R"(<(?:<([^<>]+)>[^<>]*|([^<>]+))>(?:c__async[0-9A-F]*|d(?:__\d+)?(?![\w])))",
     R"(\1\2 (state machine))"},
    {R"(<([^<>]+)>c__Iterator[0-9A-F]*)", R"(\1 (iterator))"},
    {R"(<([^<>]+)>c__AnonStorey[0-9A-F]*)", R"(\1 (closure))"},
    {R"((?<=[\w>])\.<>c(?:__DisplayClass[0-9A-F_]*|__\d+)?(?![\w]))", " (closure)"},
    {R"(<>c(?:__DisplayClass[0-9A-F_]*|__\d+)?(?![\w]))", "(closure)"},
    {R"(<>(?:__AnonType|f__AnonymousType)[0-9A-F]*)", "anonymous type"},
    {R"(<>4__this|\$this\b)", "this"},
    {R"(<>f__ref\$[0-9A-F]+|CS\$<>8__locals\d*)", "outer"},
    {R"(<(\w+)>5?__[0-9A-F]+\b)", R"(\1)"},
});

}  // namespace heapbuddy
