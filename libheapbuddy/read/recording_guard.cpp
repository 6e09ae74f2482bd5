#include "libheapbuddy/read/recording_guard.h"

#include "libheapbuddy/read/classic_readers.h"
#include "libheapbuddy/read/mlpd_reader.h"

namespace heapbuddy {
namespace {

enum class Replacing { kNoRecording, kFinishedVersion6Log };

bool holds_recording(const std::string& path, Replacing replacing) {
  try {
    Input input(path);
    if (mlpd::is_mlpd(input)) return true;
    if (classic::is_type_table(input)) return replacing == Replacing::kNoRecording;
    const Bytes start = input.peek(kIdentityBytes);
    if (start.size() < kIdentityBytes) return false;
    const auto magic = load_little_endian<uint32_t>(start.data());
    if (magic != kMagic && magic != __builtin_bswap32(kMagic)) return false;
    const Identity identity = identify(start).value_or(Identity{});
    return replacing != Replacing::kFinishedVersion6Log || !identity.clean_exit ||
           identity.version != classic::kNewestVersion || identity.label != kLogLabel;
  } catch (const Error&) {
    return false;  // no command could read it either
  }
}

void refuse_if_recording(const std::string& path, Replacing replacing) {
  if (!holds_recording(path, replacing)) return;
  throw Error(path + ": holds a heap-buddy recording; remove it or choose another name");
}

}  // namespace

void refuse_to_replace_recording(const std::string& path) {
  refuse_if_recording(path, Replacing::kNoRecording);
}

void refuse_to_replace_all_but_version6(const std::string& path) {
  refuse_if_recording(path, Replacing::kFinishedVersion6Log);
}

}  // namespace heapbuddy
