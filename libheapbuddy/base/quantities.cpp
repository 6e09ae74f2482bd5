#include "libheapbuddy/base/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {
namespace {

struct Unit {
  std::string_view spellings;  // separated, and surrounded, by spaces
  uint64_t factor;
};

constexpr std::array kSizeUnits = {
    Unit{"  b byte bytes ", 1},
    Unit{" k kb kib ", uint64_t{1} << 10},
    Unit{" m mb mib ", uint64_t{1} << 20},
    Unit{" g gb gib ", uint64_t{1} << 30},
    Unit{" t tb tib ", uint64_t{1} << 40},
};

constexpr uint64_t kSecond = 1'000'000'000;
constexpr std::array kTimeUnits = {
    Unit{" ns ", 1},
    Unit{" us µs ", 1000},
    Unit{" ms msec ", 1'000'000},
    Unit{" s sec secs second seconds ", kSecond},
    Unit{" min mins minute minutes ", 60 * kSecond},
    Unit{" h hr hour hours ", 3600 * kSecond},
    Unit{" d day days ", 86400 * kSecond},
};

// A number and the unit written after it.
class Quantity {
 public:
  Quantity(std::string_view what, std::string_view text, std::string_view example)
      : what_(what), text_(text), example_(example) {
    const std::string_view whole = trimmed(text);
    if (whole.starts_with('-')) refuse("is negative");
    const std::string_view digits = whole.substr(0, whole.find_first_not_of("0123456789.,"));
    if (digits.find(',') != std::string_view::npos) {
      refuse("is ambiguous: a comma could mark decimals or thousands");
    }
    if (digits.find_first_of("0123456789") == std::string_view::npos ||
        std::count(digits.begin(), digits.end(), '.') > 1) {
      refuse("does not start with a number");
    }
    // By hand, because strtod follows the profiled program's locale.
    for (const char digit : digits) {
      if (digit == '.') {
        has_point_ = true;
      } else {
        number_ = number_ * 10 + (digit - '0');
        if (has_point_) divisor_ *= 10;
      }
    }
    unit_ = ascii_lower(trimmed(whole.substr(digits.size())));
  }

  long double number() const { return number_ / divisor_; }
  bool has_point() const { return has_point_; }
  const std::string& unit() const { return unit_; }

  uint64_t scaled(std::span<const Unit> units) const {
    const auto found = std::find_if(units.begin(), units.end(), [&](const Unit& unit) {
      return unit.spellings.find(" " + unit_ + " ") != std::string_view::npos;
    });
    if (found == units.end() || unit_.find(' ') != std::string::npos) {
      refuse("has an unknown unit, '" + unit_ + "'");
    }
    const long double value = std::round(number() * found->factor);
    if (!(value < 0x1p63L)) refuse("is too large");
    return static_cast<uint64_t>(value);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(std::string(what_) + ": '" + std::string(text_) + "' " + cause + "; write " +
                std::string(example_));
  }

 private:
  std::string_view what_;
  std::string_view text_;
  std::string_view example_;
  long double number_ = 0;
  long double divisor_ = 1;
  bool has_point_ = false;
  std::string unit_;
};

}  // namespace

uint64_t parse_size(std::string_view what, std::string_view text) {
  const Quantity size(what, text, "a size such as 512k, 1.5G or 10 MiB");
  if (size.has_point() && (size.unit().empty() || size.unit().starts_with('b'))) {
    size.refuse("is ambiguous: bytes have no fractions, and the point could mark thousands");
  }
  return size.scaled(kSizeUnits);
}

std::chrono::nanoseconds parse_duration(std::string_view what, std::string_view text) {
  const Quantity time(what, text, "a time such as 20ms, 30s or 5min");
  if (time.unit().empty()) time.refuse("is ambiguous: it has no unit");
  if (time.unit() == "m") time.refuse("is ambiguous: m could be minutes or milliseconds");
  return std::chrono::nanoseconds(time.scaled(kTimeUnits));
}

uint64_t parse_count(std::string_view what, std::string_view text, uint64_t min, uint64_t max) {
  const std::string_view digits = trimmed(text);
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error == std::errc() && end == digits.data() + digits.size() && count >= min &&
      count <= max) {
    return count;
  }
  const std::string range = max == UINT64_MAX
                                ? "of " + std::to_string(min) + " or more"
                                : "from " + std::to_string(min) + " to " + std::to_string(max);
  throw Error(std::string(what) + ": '" + std::string(text) + "' is not a whole number " + range);
}

double parse_any_percent(std::string_view what, std::string_view text) {
  const Quantity share(what, text, "a percentage such as 1 or 0.5%");
  if (!share.unit().empty() && share.unit() != "%") share.refuse("is not a percentage");
  return static_cast<double>(share.number());
}

double parse_percent(std::string_view what, std::string_view text) {
  const double percent = parse_any_percent(what, text);
  if (!(percent <= 100)) Quantity(what, text, "").refuse("is more than 100%");
  return percent;
}

std::string format_count(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string format_decimal(double value, int places) {
  const double scale = std::pow(10.0, places);
  std::array<char, 400> text{};
  // Adding zero turns -0 into 0.
  const auto result =
      std::to_chars(text.begin(), text.end(), std::round(value * scale) / scale + 0.0,
                    std::chars_format::fixed, places);
  return {text.data(), result.ptr};
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  constexpr std::array kNames = {" kB", " MB", " GB", " TB", " PB", " EB"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1023.5; value /= 1024) ++unit;
  return format_decimal(value, value < 99.95 ? 1 : 0) + kNames.at(unit);
}

std::string format_milliseconds(double milliseconds) {
  if (milliseconds < 10) return format_decimal(milliseconds, 2) + " ms";
  if (milliseconds < 1000) return format_decimal(milliseconds, milliseconds < 100 ? 1 : 0) + " ms";
  const double seconds = milliseconds / 1000;
  if (seconds < 120) return format_decimal(seconds, seconds < 10 ? 2 : 1) + " s";
  if (seconds < 7200) return format_decimal(seconds / 60, 1) + " min";
  if (seconds < 172800) return format_decimal(seconds / 3600, 1) + " h";
  return format_decimal(seconds / 86400, 1) + " d";
}

std::string count_of(uint64_t count, std::string_view noun) {
  return format_count(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

}  // namespace heapbuddy
