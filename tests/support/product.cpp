#include "tests/support/product.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace heapbuddy::test {
namespace {

using Json = nlohmann::ordered_json;

Value value_of(const Json& json) {
  if (json.is_object()) {
    Value::Object object;
    for (const auto& member : json.items()) {
      object.push_back({member.key(), value_of(member.value())});
    }
    return object;
  }
  if (json.is_array()) {
    Value::List list;
    for (const Json& item : json) list.push_back(value_of(item));
    return list;
  }
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return json.get<uint64_t>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number_float()) return json.get<double>();
  return {};
}

uint64_t count_of_type(const std::string& log, const std::string& type, const char* key) {
  const Value report = json_report({"types", log});
  for (const Value& row : report["rows"].list()) {
    if (row["type"].text() == type) return row[key].count();
  }
  return 0;
}

Outcome succeeded(Outcome outcome) {
  if (outcome.status == 0) return outcome;
  throw std::runtime_error("exit status " + std::to_string(outcome.status) + ":\n" +
                           outcome.out.substr(0, 4000) + outcome.err);
}

}  // namespace

std::string analyzer_path() { return build_path("heap-buddy"); }

std::string program(const std::string& name) {
  return build_path("tests/programs/" + name + ".exe");
}

uint64_t line_of(const std::string& name, const std::string& marker) {
  const std::string source = read_file(source_path("tests/programs/" + name + ".cs"));
  const size_t place = source.find(marker);
  if (place == std::string::npos) throw std::runtime_error(name + ".cs lacks " + marker);
  return 1 + std::count(source.begin(), source.begin() + static_cast<ptrdiff_t>(place), '\n');
}

Words module_environment() { return {"LD_LIBRARY_PATH=" + build_path("")}; }

Words profiled(const std::string& options, const Words& arguments, const std::string& mono) {
  return Words{mono, "--profile=heap-buddy:" + options} + arguments;
}

Outcome record(const std::string& options, const Words& arguments, const Words& environment) {
  return succeeded(run(profiled(options, arguments), module_environment() + environment));
}

Outcome heap_buddy(const Words& arguments, const Words& environment) {
  return run(Words{analyzer_path()} + arguments, environment);
}

std::string text_report(const Words& arguments, const Words& environment) {
  return succeeded(heap_buddy(arguments, environment)).out;
}

Value json_report(const Words& arguments) {
  return parse_json(text_report(arguments + Words{"--json"}));
}

Value parse_json(const std::string& text) { return value_of(Json::parse(text)); }

Value row_where(const Value& report, const std::string& key, const std::string& text) {
  Value::List found;
  for (const Value& row : report["rows"].list()) {
    if (!row[key].is_null() && row[key].text() == text) found.push_back(row);
  }
  if (found.size() == 1) return found.front();
  throw std::runtime_error(std::to_string(found.size()) + " rows have the " + key + " " + text);
}

Value growing_causes() {
  const Value report = json_report({"leaks", "out.log"});
  return Value::Object{{"rows", report[report["causes"].list().empty() ? "unproven" : "causes"]}};
}

uint64_t allocated(const std::string& type, const std::string& log) {
  return count_of_type(log, type, "allocated_objects");
}

uint64_t live(const std::string& type) { return count_of_type("out.log", type, "live_objects"); }

Words limited(const std::string& limit, const Words& command) {
  return Words{"bash", "-c", "ulimit " + limit + "; exec \"$@\"", "bash"} + command;
}

}  // namespace heapbuddy::test
