#include "profiler/runtime/reason_listener.h"

#include <mono/utils/mono-logger.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "profiler/runtime/collector.h"
#include "profiler/runtime/private_api.h"

namespace heapbuddy {
namespace {

// Mono numbers its levels as GLib does: bits 2 to 7, in this order.
constexpr std::array<std::string_view, 6> kLevels = {"error",   "critical", "warning",
                                                     "message", "info",     "debug"};

constexpr int number_of_level(std::string_view level) {
  return 4 << (std::find(kLevels.begin(), kLevels.end(), level) - kLevels.begin());
}

bool runs_in_mono_itself() {
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) return false;
  const std::string_view executable = path.data();
  const std::string_view name = executable.substr(executable.rfind('/') + 1);
  return name == "mono" || name.starts_with("mono-sgen") || name.starts_with("mono-boehm");
}

}  // namespace

void ReasonListener::install(bool loads_symbols) {
  if (!runs_in_mono_itself() || std::getenv("MONO_LOG_DEST") != nullptr ||
      std::getenv("MONO_LOG_HEADER") != nullptr || &mono_internal_current_level == nullptr ||
      &mono_internal_current_mask == nullptr) {
    return;
  }
  loads_symbols_ = loads_symbols;
  mono_trace_init();
  user_level_ = mono_internal_current_level;
  user_mask_ = mono_internal_current_mask;
  mono_trace_set_mask_string("gc");
  gc_mask_ = mono_internal_current_mask;
  restore_user_settings();
  mono_trace_set_log_handler(on_message, this);
  hears_reasons_ = !uses_boehm();
}

void ReasonListener::on_pause_started() {
  collections_ = explained_ = lines_due_ = 0;
  if (!hears_reasons_) return;
  mono_internal_current_level = std::max(user_level_, number_of_level("info"));
  mono_internal_current_mask = user_mask_ | gc_mask_;
}

void ReasonListener::on_collected(const Collection& collection, const char* own_reason) {
  if (collections_ == unexplained_.size()) return;
  unexplained_[collections_++] = {collection.number, collection.kind, own_reason};
  ++lines_due_;
}

void ReasonListener::on_pause_ended() {
  for (const Unexplained& collection : std::span(unexplained_).first(collections_)) {
    if (collection.own_reason != nullptr) {
      outbox_.post(Reason{collection.number, collection.own_reason});
    }
  }
  if (hears_reasons_ && lines_due_ == 0) restore_user_settings();
}

void ReasonListener::on_message(const char* domain, const char* level, const char* message,
                                int /*fatal*/, void* self) {
  auto& listener = *static_cast<ReasonListener*>(self);
  // Messages without this domain come from g_warning and its kin, which no setting filters.
  const bool is_trace = domain != nullptr && std::string_view(domain) == "Mono";
  if (listener.loads_symbols_ && !is_trace &&
      std::string_view(message).starts_with("Symbol file ")) {
    listener.health_.guard([&] { say(message); });
  } else if (!is_trace || listener.is_for_user(level, message)) {
    std::printf("%s%s%s\n", domain != nullptr ? domain : "", domain != nullptr ? ": " : "",
                message);
    std::fflush(stdout);
  }
  if (level == kLevels.front()) std::abort();
  if (is_trace) listener.health_.guard([&] { listener.read_line(message); });
}

bool ReasonListener::is_for_user(std::string_view level, std::string_view message) const {
  if (loads_symbols_ && message.ends_with("has no debug directory.")) return false;
  return number_of_level(level) <= user_level_ &&
         ((user_mask_ & gc_mask_) != 0 || !message.starts_with("GC_"));
}

// Such as "GC_MINOR: (Nursery full) time 1.20ms, ...". They come in the order of the collections.
void ReasonListener::read_line(std::string_view line) {
  const bool is_major = line.starts_with("GC_MAJOR");
  if (!is_major && !line.starts_with("GC_MINOR")) return;
  const size_t open = line.find(": (");
  const size_t close = line.find(')');
  if (open == std::string_view::npos || close == std::string_view::npos || lines_due_ == 0) return;
  if (--lines_due_ == 0) restore_user_settings();

  std::string reason(line.substr(open + 3, close - open - 3));
  if (line.starts_with("GC_MAJOR_CONCURRENT_START")) {
    concurrent_reason_ = reason;
    return;
  }
  // The end of a concurrent collection says only "finishing".
  if (line.starts_with("GC_MAJOR_CONCURRENT_FINISH") && !concurrent_reason_.empty()) {
    reason = std::exchange(concurrent_reason_, {});
  }
  if (explained_ == collections_) return;
  const Unexplained& collection = unexplained_[explained_++];
  if (collection.own_reason == nullptr && is_major == (collection.kind == CollectionKind::kMajor) &&
      health_.is_recording()) {
    outbox_.post(Reason{collection.number, reason});
  }
}

void ReasonListener::restore_user_settings() const {
  mono_internal_current_level = user_level_;
  mono_internal_current_mask = user_mask_;
}

}  // namespace heapbuddy
