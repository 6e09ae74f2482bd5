#pragma once

#include <string_view>

// The page's sources, as build-aux/views.am embeds them.
namespace heapbuddy {

extern const std::string_view kReportHtml;
extern const std::string_view kReportCss;
extern const std::string_view kReportScript;  // every module, as one

}  // namespace heapbuddy
