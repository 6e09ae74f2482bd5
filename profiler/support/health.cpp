#include "profiler/support/health.h"

#include <cstdio>
#include <new>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {

void Health::stop_for_current_exception() noexcept {
  const auto stop_with_message = [this](const char* lead, const char* text) {
    if (has_message_.exchange(true)) return;
    std::snprintf(message_.data(), message_.size(), "%s%s", lead, text);
    stop(message_.data());
  };
  try {
    throw;
  } catch (const std::bad_alloc&) {
    stop_for_memory();
  } catch (const Error& error) {
    stop_with_message("", error.what());
  } catch (const std::exception& error) {
    stop_with_message("an error inside the profiler: ", error.what());
  } catch (...) {
    stop("an unknown exception inside the profiler");
  }
}

}  // namespace heapbuddy
