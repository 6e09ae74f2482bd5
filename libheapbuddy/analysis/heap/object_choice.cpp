#include "libheapbuddy/analysis/heap/object_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

bool is_object_id(const std::string& wanted) {
  const std::string_view digits = std::string_view(wanted).substr(wanted.starts_with('#') ? 1 : 0);
  return !digits.empty() && digits.find_first_not_of("0123456789") == std::string_view::npos;
}

std::vector<bool> types_named(const std::vector<std::string>& names, const Symbols& symbols,
                              const std::string& wanted) {
  const TextSearch search(wanted);
  const auto closeness = [&](const std::string& name) {
    if (name == wanted || readable_type(name) == wanted) return 3;
    if (short_name(name) == wanted || name.ends_with("." + wanted)) return 2;
    return search.is_in(name) ? 1 : 0;
  };
  std::vector<int> scores;
  for (const std::string& name : names) scores.push_back(name.empty() ? 0 : closeness(name));
  // A type that the run allocated is meant even when none of it is left, and its arrays are not.
  int best = 1;
  for (TypeId type = 0; type < symbols.type_count(); ++type) {
    best = std::max(best, closeness(symbols.type_name(type)));
  }
  for (const int score : scores) best = std::max(best, score);
  std::vector<bool> chosen;
  for (const int score : scores) chosen.push_back(score >= best);
  return chosen;
}

ObjectChoice::ObjectChoice(const HeapGraph& graph, const std::string& wanted) : graph_(graph) {
  if (!is_object_id(wanted)) {
    std::vector<std::string> names(graph.classes.size());
    for (const HeapObject& object : graph.objects) {
      if (names[object.class_id].empty()) {
        names[object.class_id] = graph.classes[object.class_id].name;
      }
    }
    classes_ = types_named(names, graph.symbols, wanted);
    return;
  }
  const uint64_t id = parse_count("ID", wanted.substr(wanted.starts_with('#') ? 1 : 0));
  if (id >= graph.size()) {
    throw Error(fmt::format("{}: there is no object {}; it has {}, and ids are those of one dump",
                            graph.path, id, format_count(graph.size())));
  }
  id_ = id;
}

}  // namespace heapbuddy
