#include "libheapbuddy/report/cells.h"

#include <string_view>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/json.h"

namespace heapbuddy {
namespace {

// `plus` is what a positive number starts with.
std::string format_signed(const Value& value, const char* plus, std::string (*format)(uint64_t)) {
  if (const auto* count = value.get_if<uint64_t>()) {
    return (*count > 0 ? plus : "") + format(*count);
  }
  if (const auto* negative = value.get_if<int64_t>()) {
    return "-" + format(-static_cast<uint64_t>(*negative));
  }
  const double real = value.number();
  const double magnitude = (real < 0 ? -real : real) + 0.5;
  if (!(magnitude < 0x1p64)) return "n/a";
  if (magnitude < 1) return format(0);
  return (real < 0 ? "-" : plus) + format(static_cast<uint64_t>(magnitude));
}

}  // namespace

const Value* cell_of(const Value& row, const Column& column) {
  const std::string_view key = column.key;
  const size_t dot = key.find('.');
  return dot == std::string_view::npos ? row.find(key)
                                       : row[key.substr(0, dot)].find(key.substr(dot + 1));
}

std::string format_cell(const Value& value, Unit unit) {
  if (value.is_null()) return "n/a";
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (const auto* truth = value.get_if<bool>()) return *truth ? "yes" : "no";
  switch (unit) {
    case Unit::kCount: return format_signed(value, "", format_count);
    case Unit::kCountChange: return format_signed(value, "+", format_count);
    case Unit::kBytes: return format_signed(value, "", format_bytes);
    case Unit::kByteChange: return format_signed(value, "+", format_bytes);
    case Unit::kDecimal: return format_decimal(value.number(), 1);
    case Unit::kPercent: return format_decimal(value.number(), 1) + "%";
    case Unit::kMilliseconds: return format_milliseconds(value.number());
    case Unit::kText:
    case Unit::kPlain:
    case Unit::kFrames: break;
  }
  return to_json(value);
}

std::string format_frame(const Value& frame, Spelling spelling) {
  const std::string& method =
      frame[spelling == Spelling::kSource ? "readable_method" : "method"].text();
  if (frame["file"].is_null()) return method;
  const std::string& path = frame["file"].text();
  return method + "  " + path.substr(path.find_last_of("/\\") + 1) + ":" +
         std::to_string(frame["line"].count());
}

std::string format_frame_briefly(const Value& frame) {
  const std::string& readable = frame["readable_method"].text();
  const std::string& method = frame["method"].text();
  // A generated method's name ends in "(async)" or the like, and has no arguments.
  const bool has_arguments = declaring_method(method).empty();
  return readable.substr(0, has_arguments ? readable.rfind(" (") : std::string::npos) +
         format_frame(frame).substr(readable.size());
}

}  // namespace heapbuddy
