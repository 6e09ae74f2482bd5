#include "libheapbuddy/report/json.h"

#include <fmt/core.h>
#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "libheapbuddy/base/text.h"

namespace heapbuddy {
namespace {

void append_string(std::string& json, std::string_view text) {
  json += '"';
  const auto is_plain = [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
  json += text.substr(0, plain);
  text.remove_prefix(plain);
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

// Builds JSON text. With an Output, a lazy list goes there item by item.
class JsonText {
 public:
  explicit JsonText(Output* output = nullptr) : output_(output) {}

  void add(const Value& value) {
    if (const auto* string = value.get_if<std::string>()) {
      append_string(text, *string);
    } else if (const auto* count = value.get_if<uint64_t>()) {
      text += std::to_string(*count);
    } else if (const auto* negative = value.get_if<int64_t>()) {
      text += std::to_string(*negative);
    } else if (const auto* real = value.get_if<double>(); real != nullptr && std::isfinite(*real)) {
      text += fmt::format("{}", *real);
    } else if (const auto* truth = value.get_if<bool>()) {
      text += *truth ? "true" : "false";
    } else if (const auto* list = value.get_if<Value::List>()) {
      add_items(list->size(), "[]", [&](size_t index) { add((*list)[index]); });
    } else if (const auto* lazy = value.get_if<Value::LazyList>()) {
      add_items(lazy->size, "[]", [&](size_t index) {
        add((*lazy)[index]);
        flush();
      });
    } else if (const auto* object = value.get_if<Value::Object>()) {
      add_items(object->size(), "{}", [&](size_t index) { add_member((*object)[index]); });
    } else {
      text += "null";
    }
  }

  void add_member(const Value::Member& member) {
    append_string(text, member.key);
    text += ": ";
    add(member.value);
  }

  void flush() {
    if (output_ == nullptr) return;
    output_->write(text);
    text.clear();
  }

  std::string text;

 private:
  template <class AddItem>
  void add_items(size_t count, std::string_view brackets, AddItem add_item) {
    text += brackets.front();
    for (size_t index = 0; index < count; ++index) {
      if (index > 0) text += ", ";
      add_item(index);
    }
    text += brackets.back();
  }

  Output* output_;
};

}  // namespace

std::string to_json(const Value& value) {
  JsonText json;
  json.add(value);
  return std::move(json.text);
}

void write_json(const Report& report, Output& output) {
  JsonText json(&output);
  json.text = "{\n  ";
  for (const Value::Member& field : report.fields) {
    json.add_member(field);
    json.text += ",\n  ";
  }
  json.add_member({"notes", Value::List(report.notes.begin(), report.notes.end())});
  if (report.table) {
    json.text += fmt::format(",\n  \"skipped\": {},\n  \"rows\": [", report.table->skipped);
    for (size_t index = 0; index < report.table->size; ++index) {
      json.text += index == 0 ? "\n    " : ",\n    ";
      json.add(report.table->row(index));
      json.flush();
    }
    json.text += report.table->size == 0 ? "]" : "\n  ]";
  }
  json.text += "\n}\n";
  json.flush();
}

}  // namespace heapbuddy
