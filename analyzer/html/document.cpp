#include "analyzer/html/document.h"

#include <glib.h>

#include <array>
#include <stdexcept>
#include <string_view>

#include "analyzer/html/sources.h"
#include "analyzer/terminal/page.h"
#include "libheapbuddy/base/file.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/json.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxTextLength = 2000;

// Control characters are spelled out, as in a terminal: some would reorder the text around them.
Value with_readable_text(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) {
    return ellipsized(printable(*text), kMaxTextLength);
  }
  if (const auto* list = value.get_if<Value::List>()) {
    Value::List items;
    items.reserve(list->size());
    for (const Value& item : *list) items.push_back(with_readable_text(item));
    return items;
  }
  if (const auto* object = value.get_if<Value::Object>()) {
    Value::Object members;
    for (const auto& [key, member] : *object) members.push_back({key, with_readable_text(member)});
    return members;
  }
  return value;
}

// Inside a <script>, "</script" and "<!--" are markup even within a string.
std::string json_for_script(const Value& value) {
  std::string escaped;
  for (const char letter : to_json(with_readable_text(value))) {
    if (letter == '<') {
      escaped += "\\u003c";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

// How a Content-Security-Policy names the one script that may run.
std::string policy_source(std::string_view script) {
  GChecksum* checksum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(checksum, bytes_of(script).data(), static_cast<gssize>(script.size()));
  std::array<guint8, 32> digest{};
  gsize length = digest.size();
  g_checksum_get_digest(checksum, digest.data(), &length);
  g_checksum_free(checksum);
  g_autofree gchar* encoded = g_base64_encode(digest.data(), length);
  return std::string("'sha256-") + encoded + "'";
}

}  // namespace

std::string html_document(const Value& page_data) {
  std::string document;
  std::string_view rest = kReportHtml;
  // Only the template is searched, never what was put into it.
  const auto replace_next = [&](std::string_view mark, const std::string& replacement) {
    const size_t place = rest.find(mark);
    if (place == rest.npos) throw std::logic_error("report.html lacks " + std::string(mark));
    document.append(rest.substr(0, place)).append(replacement);
    rest.remove_prefix(place + mark.size());
  };
  replace_next("'self'", policy_source(kReportScript));
  replace_next(R"(<link rel="stylesheet" href="report.css">)",
               "<style>" + std::string(kReportCss) + "</style>");
  replace_next(R"(type="application/json">)",
               R"(type="application/json">)" + json_for_script(page_data));
  replace_next(R"( src="main.js">)", ">" + std::string(kReportScript));
  return document.append(rest);
}

}  // namespace heapbuddy
