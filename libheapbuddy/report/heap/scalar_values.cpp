#include "libheapbuddy/report/heap/scalar_values.h"

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <string_view>
#include <vector>

#include "libheapbuddy/model/object_contents.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kTicksPerSecond = 10'000'000;

// A combination of flags lists them. A value without a name stays a number.
std::optional<std::string> enum_text(const std::vector<EnumMember>& members, uint64_t bits) {
  if (const auto exact = std::ranges::find(members, bits, &EnumMember::bits);
      exact != members.end()) {
    return exact->name;
  }
  std::vector<std::string_view> names;
  for (const EnumMember& member : members) {
    if (!std::has_single_bit(member.bits) || (bits & member.bits) == 0) continue;
    names.push_back(member.name);
    bits &= ~member.bits;
  }
  return bits == 0 && !names.empty() ? std::optional(fmt::format("{}", fmt::join(names, " | ")))
                                     : std::nullopt;
}

std::string clock_text(uint64_t ticks) {
  const uint64_t seconds = ticks / kTicksPerSecond;
  return fmt::format(
      "{:02}:{:02}:{:02}{}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
      ticks % kTicksPerSecond == 0 ? "" : fmt::format(".{:07}", ticks % kTicksPerSecond));
}

// The top two bits are the kind, and the rest ticks since the year 1.
std::string date_text(uint64_t data) {
  using namespace std::chrono;
  const uint64_t ticks = data & (UINT64_MAX >> 2);
  const year_month_day date(sys_days(year(1) / 1 / 1) + days(ticks / kTicksPerSecond / 86400));
  return fmt::format("{:04}-{:02}-{:02}T{}{}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock_text(ticks), data >> 62 == 1 ? "Z" : "");
}

std::string span_text(uint64_t bits) {
  const bool is_negative = bits >> 63 != 0;
  const uint64_t ticks = is_negative ? -bits : bits;
  const uint64_t days = ticks / kTicksPerSecond / 86400;
  return fmt::format("{}{}{}", is_negative ? "-" : "", days == 0 ? "" : fmt::format("{}.", days),
                     clock_text(ticks));
}

std::string decimal_text(uint64_t flags, uint64_t high, uint64_t middle, uint64_t low) {
  const size_t scale = flags >> 16 & 0xff;
  std::string digits =
      fmt::format("{:0{}}", static_cast<__uint128_t>(high) << 64 | middle << 32 | low, scale + 1);
  if (scale != 0) digits.insert(digits.size() - scale, 1, '.');
  return flags >> 31 != 0 ? fmt::format("-{}", digits) : digits;
}

}  // namespace

Value scalar_value(const HeapGraph& graph, const FieldDefinition& field, uint64_t bits) {
  switch (field.type) {
    case FieldType::kBoolean: return bits != 0;
    case FieldType::kChar: return utf8_of({static_cast<char16_t>(bits)});
    case FieldType::kFloat:
    case FieldType::kDouble: {
      // The shortest digits of a float, not those of the double that it widens to.
      const std::string text =
          field.type == FieldType::kFloat
              ? fmt::format("{}", std::bit_cast<float>(static_cast<uint32_t>(bits)))
              : fmt::format("{}", std::bit_cast<double>(bits));
      const double number = g_ascii_strtod(text.c_str(), nullptr);
      return std::isfinite(number) ? Value(number) : Value(text);
    }
    default: break;
  }
  if (const auto declared = graph.declared_types.find({field.class_id, field.offset});
      declared != graph.declared_types.end()) {
    const auto members = graph.enums.find(declared->second);
    if (members == graph.enums.end()) return bits;
    if (const std::optional<std::string> text = enum_text(members->second, bits)) return *text;
  }
  const unsigned unused = 64 - 8 * size_of(field.type);
  return static_cast<int64_t>(bits << unused) >> unused;
}

std::optional<std::string> struct_text(const std::map<std::string, uint64_t>& bits) {
  const auto has = [&](std::initializer_list<const char*> names) {
    return std::ranges::all_of(names, [&](const char* name) { return bits.contains(name); });
  };
  if (bits.size() == 1 && (has({"_dateData"}) || has({"dateData"}))) {
    return date_text(bits.begin()->second);
  }
  if (bits.size() == 1 && has({"_ticks"})) return span_text(bits.begin()->second);
  if (bits.size() <= 5 && has({"flags", "hi", "mid", "lo"})) {
    return decimal_text(bits.at("flags"), bits.at("hi"), bits.at("mid"), bits.at("lo"));
  }
  if (bits.size() != 11 || !has({"_a", "_b", "_c", "_d", "_k"})) return std::nullopt;
  std::string guid =
      fmt::format("{:08x}-{:04x}-{:04x}-", bits.at("_a"), bits.at("_b"), bits.at("_c"));
  for (auto part = bits.find("_d"); part != bits.end(); ++part) {
    guid += fmt::format("{:02x}{}", part->second, part->first == "_e" ? "-" : "");
  }
  return guid;
}

// GLib's conversion stops at a zero and refuses a lone surrogate, and a C# string may hold both.
std::string utf8_of(const std::u16string& units) {
  std::string text;
  for (size_t at = 0; at < units.size(); ++at) {
    gunichar letter = units[at];
    if (letter >> 10 == 0x36 && units[at + 1] >> 10 == 0x37) {
      letter = 0x10000 + ((letter & 0x3ff) << 10 | (units[++at] & 0x3ff));
    }
    std::array<char, 6> bytes{};
    text.append(bytes.data(),
                g_unichar_to_utf8(g_unichar_validate(letter) ? letter : 0xfffd, bytes.data()));
  }
  return text;
}

}  // namespace heapbuddy
