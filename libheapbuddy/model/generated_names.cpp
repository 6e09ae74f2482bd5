#include "libheapbuddy/model/generated_names.h"

#include <glib.h>

#include <memory>

namespace heapbuddy {
namespace {

GRegex* compile(const char* pattern) { return g_regex_new(pattern, G_REGEX_RAW, {}, nullptr); }

std::string replaced(const GRegex* pattern, const std::string& text, const char* replacement) {
  const std::unique_ptr<char, void (*)(void*)> result(
      g_regex_replace(pattern, text.c_str(), -1, 0, replacement, {}, nullptr), g_free);
  return result ? result.get() : text;
}

// A quick test, which spares most names the patterns.
bool may_be_generated(const std::string& name) { return name.find("__") != std::string::npos; }

}  // namespace

std::string without_ordinals(const std::string& name) {
  static const GRegex* const ordinal =
      compile(R"((>(?:c__(?:AnonStorey|Iterator|async|DisplayClass|DynamicSite)|[bdmo]__|)"
              R"(__AnonType|f__AnonymousType|g__[^|<> ]*\|))[0-9A-F_]+)");
  return may_be_generated(name) ? replaced(ordinal, name, R"(\1)") : name;
}

std::string declaring_method(const std::string& method) {
  static const GRegex* const parts = compile(R"(^(.*?)[/:](?=<).*?<([^<>]+)>[a-z]__.*$)");
  const std::string name = method.substr(0, method.rfind(" ("));
  if (!may_be_generated(name)) return "";
  const std::string declaring = replaced(parts, name, R"(\1:\2)");
  return declaring == name ? "" : declaring;
}

}  // namespace heapbuddy
