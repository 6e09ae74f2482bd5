#include "libheapbuddy/model/generated_names.h"

#include <glib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "libheapbuddy/base/name_rewrites.h"
#include "libheapbuddy/census/shape_table.h"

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

struct Rewrite {
  const GRegex* pattern;
  const char* replacement;
};

std::string rewritten(std::string text, std::span<const Rewrite> rewrites) {
  for (const Rewrite& rewrite : rewrites) {
    text = replaced(rewrite.pattern, text, rewrite.replacement);
  }
  return text;
}

std::string first_group(const GRegex* pattern, const std::string& text) {
  GMatchInfo* match = nullptr;
  std::string group;
  if (g_regex_match(pattern, text.c_str(), {}, &match)) {
    g_autofree char* found = g_match_info_fetch(match, 1);
    group = found;
  }
  g_match_info_free(match);
  return group;
}

// "List<T>.Add" for "List`1<T_REF>:Add".
std::string in_source_notation(std::string name) {
  static const std::array<Rewrite, 3> rewrites = {
      {{compile(R"(`\d+|(?<=\w)_(?:REF|INST|GSHAREDVT)\b)"), ""},
       {compile(R"(^((?:\(.*?\) )?)(.*):\.ctor\b)"), R"(\1new \2)"},
       {compile(R"(^((?:\(.*?\) )?)(.*):\.cctor\b)"), R"(\1static constructor of \2)"}}};
  if (name.find_first_of("`_") != std::string::npos || name.find(":.c") != std::string::npos) {
    name = rewritten(name, rewrites);
  }
  for (size_t at = 1; at < name.size(); ++at) {
    const bool ends_a_name = name[at - 1] != '<' && name[at - 1] != ' ';
    if (name[at] == ':' || (name[at] == '/' && ends_a_name)) name[at] = '.';
  }
  return name;
}

}  // namespace

std::string without_arguments(const std::string& method) {
  const size_t arguments = method.rfind(" (");
  return method.substr(0, arguments);
}

std::string without_ordinals(const std::string& name) {
  static const GRegex* const ordinal =
      compile(R"((>(?:c__(?:AnonStorey|Iterator|async|DisplayClass|DynamicSite)|[bdmo]__|)"
              R"(__AnonType|f__AnonymousType|g__[^|<> ]*\|))[0-9A-F_]+)");
  return may_be_generated(name) ? replaced(ordinal, name, R"(\1)") : name;
}

std::string declaring_method(const std::string& method) {
  static const GRegex* const parts = compile(R"(^(.*?)[/:](?=<).*?<([^<>]+)>[a-z]__.*$)");
  const std::string name = without_arguments(method);
  if (!may_be_generated(name)) return "";
  const std::string declaring = replaced(parts, name, R"(\1:\2)");
  return declaring == name ? "" : declaring;
}

bool is_generated_type(const std::string& type) {
  const size_t bracket = type.find('<');
  return bracket == 0 || (bracket != std::string::npos && type[bracket - 1] == '.');
}

std::string readable_method(const std::string& method, bool is_async) {
  static const GRegex* const owner = compile(R"(^(.*?)[/:]<)");
  static const GRegex* const declarer = compile(R"(^.*<([^<>]+)>(?:\$>)?[a-z]__)");
  static const GRegex* const local_function = compile(R"(>g__([^|<>]+?)(?:\|\d|\d+_\d))");
  static const GRegex* const lambda = compile(R"((>[bm]__))");
  const std::string name = without_arguments(method);
  const std::string source_method = may_be_generated(name) ? first_group(declarer, name) : "";
  const std::string type = first_group(owner, source_method.empty() ? "" : name);
  if (type.empty()) return readable_type(in_source_notation(method));

  std::string readable = in_source_notation(type + ":" + source_method);
  if (const std::string local = first_group(local_function, name); !local.empty()) {
    readable = local + " in " + readable;
  } else if (!first_group(lambda, name).empty()) {
    readable = "lambda in " + readable;
  }
  const std::string member = name.substr(name.find(':') + 1);
  if (member.starts_with('<')) return readable;
  if (is_async || name.find(">c__async") != std::string::npos) return readable + " (async)";
  return readable + (name.find(">c__AnonStorey") == name.rfind(">c__") &&
                             name.find(">c__") != std::string::npos
                         ? " (closure)"
                         : " (iterator)");
}

std::string readable_type(const std::string& text) {
  static const auto rewrites = [] {
    std::array<Rewrite, kGeneratedTypeRewrites.size()> compiled{};
    std::ranges::transform(kGeneratedTypeRewrites, compiled.begin(), [](NameRewrite rewrite) {
      return Rewrite{compile(rewrite.pattern), rewrite.replacement};
    });
    return compiled;
  }();
  return may_be_generated(text) || text.find("<>") != std::string::npos ? rewritten(text, rewrites)
                                                                        : text;
}

std::string brief_type(const std::string& type) {
  const bool is_description = type.find(' ') < type.find_first_of(".<");
  if (is_description) return type;
  // A nested class may be called "_", which says nothing alone.
  if (const size_t dot = type.find("._<"); dot < type.find('<')) {
    return short_name(type.substr(0, dot)) + "." + brief_type(type.substr(dot + 1));
  }
  const size_t dot = type.find(".<");
  const bool is_nested = is_generated_type(type) && dot != std::string::npos;
  return readable_type(is_nested ? short_name(type.substr(0, dot)) + type.substr(dot)
                                 : short_name(type));
}

std::string brief_method(const std::string& method, bool is_async) {
  const size_t start = method.starts_with('(') ? method.find(' ', method.find(')')) + 1 : 0;
  const size_t colon = method.find(':', start);
  if (colon == std::string::npos) return method;
  // What a compiler names in brackets, and ".ctor", have dots that end no namespace.
  const size_t class_end = std::min(method.find("/<", start), colon);
  const std::string member = without_arguments(method.substr(colon + 1));
  const bool is_plain = !member.starts_with('<') && !member.starts_with('.');
  return readable_method(method.substr(0, start) +
                             short_name(method.substr(start, class_end - start)) +
                             method.substr(class_end, colon + 1 - class_end) +
                             (is_plain ? short_name(member) : member),
                         is_async);
}

}  // namespace heapbuddy
