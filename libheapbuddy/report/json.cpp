#include "libheapbuddy/report/json.h"

#include <fmt/core.h>
#include <glib.h>

#include <cmath>

#include "libheapbuddy/base/text.h"

namespace heapbuddy {
namespace {

void append_string(std::string& json, std::string_view text) {
  json += '"';
  const std::string valid = valid_utf8(text);
  for (const char* next = valid.c_str(); *next != '\0';) {
    const char* const end = g_utf8_next_char(next);
    const gunichar letter = g_utf8_get_char(next);
    if (letter == '"' || letter == '\\') json += '\\';
    if (is_control(letter)) {
      json += fmt::format("\\u{:04x}", letter);
    } else {
      json.append(next, end);
    }
    next = end;
  }
  json += '"';
}

void append_value(std::string& json, const Value& value);

void append_member(std::string& json, const Value::Member& member) {
  append_string(json, member.key);
  json += ": ";
  append_value(json, member.value);
}

template <class Item>
void append_items(std::string& json, const std::vector<Item>& items, std::string_view brackets,
                  void (*append_item)(std::string&, const Item&)) {
  json += brackets.front();
  for (const Item& item : items) {
    if (&item != items.data()) json += ", ";
    append_item(json, item);
  }
  json += brackets.back();
}

void append_value(std::string& json, const Value& value) {
  if (const auto* text = value.get_if<std::string>()) {
    append_string(json, *text);
  } else if (const auto* count = value.get_if<uint64_t>()) {
    json += std::to_string(*count);
  } else if (const auto* negative = value.get_if<int64_t>()) {
    json += std::to_string(*negative);
  } else if (const auto* real = value.get_if<double>(); real != nullptr && std::isfinite(*real)) {
    json += fmt::format("{}", *real);
  } else if (const auto* truth = value.get_if<bool>()) {
    json += *truth ? "true" : "false";
  } else if (const auto* list = value.get_if<Value::List>()) {
    append_items(json, *list, "[]", append_value);
  } else if (const auto* object = value.get_if<Value::Object>()) {
    append_items(json, *object, "{}", append_member);
  } else {
    json += "null";
  }
}

}  // namespace

std::string to_json(const Value& value) {
  std::string json;
  append_value(json, value);
  return json;
}

void write_json(const Report& report, Output& output) {
  std::string head = "{\n  ";
  for (const Value::Member& field : report.fields) {
    append_member(head, field);
    head += ",\n  ";
  }
  append_member(head, {"notes", Value::List(report.notes.begin(), report.notes.end())});
  output.write(head);
  if (report.table) {
    output.write(fmt::format(",\n  \"skipped\": {},\n  \"rows\": [", report.table->skipped));
    for (size_t index = 0; index < report.table->size; ++index) {
      output.write(index == 0 ? "\n    " : ",\n    ");
      output.write(to_json(report.table->row(index)));
    }
    output.write(report.table->size == 0 ? "]" : "\n  ]");
  }
  output.write("\n}\n");
}

}  // namespace heapbuddy
