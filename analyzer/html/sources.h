#pragma once

#include <string_view>

// The page's sources, as page/local.am embeds them.
namespace heapbuddy {

extern const std::string_view kReportHtml;
extern const std::string_view kReportCss;
extern const std::string_view kReportScript;  // all its scripts, joined

}  // namespace heapbuddy
