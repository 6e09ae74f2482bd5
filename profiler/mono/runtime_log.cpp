#include "profiler/mono/runtime_log.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "profiler/mono/api.h"
#include "profiler/mono/api_loader.h"
#include "profiler/support/messages.h"
#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

// Mono numbers its levels as GLib does: bits 2 to 7, in this order.
constexpr std::array<std::string_view, 6> kLevels = {"error",   "critical", "warning",
                                                     "message", "info",     "debug"};

constexpr int number_of_level(std::string_view level) {
  return 4 << (std::find(kLevels.begin(), kLevels.end(), level) - kLevels.begin());
}

}  // namespace

void RuntimeLog::install(bool loads_symbols) {
  if (!runs_in_mono_itself() || std::getenv("MONO_LOG_DEST") != nullptr ||
      std::getenv("MONO_LOG_HEADER") != nullptr || mono.internal_current_level == nullptr ||
      mono.internal_current_mask == nullptr || !has_feature(Feature::kReasons)) {
    return;
  }
  loads_symbols_ = loads_symbols;
  mono.trace_init();
  user_level_ = *mono.internal_current_level;
  user_mask_ = *mono.internal_current_mask;
  mono.trace_set_mask_string("gc");
  gc_mask_ = *mono.internal_current_mask;
  is_installed_ = true;
  set_collector_lines(false);
  mono.trace_set_log_handler(on_message, this);
}

void RuntimeLog::set_collector_lines(bool are_wanted) const {
  if (!is_installed_) return;
  *mono.internal_current_level = std::max(user_level_, are_wanted ? number_of_level("info") : 0);
  *mono.internal_current_mask = user_mask_ | (are_wanted ? gc_mask_ : 0);
}

void RuntimeLog::on_message(const char* domain, const char* level, const char* message,
                            int /*fatal*/, void* self) {
  auto& log = *static_cast<RuntimeLog*>(self);
  // Messages without this domain come from g_warning and its kin, which no setting filters.
  const bool is_trace = domain != nullptr && std::string_view(domain) == "Mono";
  if (log.loads_symbols_ && !is_trace && std::string_view(message).starts_with("Symbol file ")) {
    log.health_.if_recording([&] { print_message(message); });
  } else if (!is_trace || log.is_for_user(level, message)) {
    std::printf("%s%s%s\n", domain != nullptr ? domain : "", domain != nullptr ? ": " : "",
                message);
    std::fflush(stdout);
  }
  if (level == kLevels.front()) std::abort();
  if (is_trace && log.listener_) log.health_.guard([&] { log.listener_(message); });
}

bool RuntimeLog::is_for_user(std::string_view level, std::string_view message) const {
  if (loads_symbols_ && message.ends_with("has no debug directory.")) return false;
  return number_of_level(level) <= user_level_ &&
         ((user_mask_ & gc_mask_) != 0 || !message.starts_with("GC_"));
}

}  // namespace heapbuddy
