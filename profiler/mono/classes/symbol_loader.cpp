#include "profiler/mono/classes/symbol_loader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/format/limits.h"
#include "profiler/mono/api.h"
#include "profiler/symbols/symbol_files.h"

namespace heapbuddy {
namespace {

using Cause = MissingLines::Cause;

std::optional<std::string> read_whole_file(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > INT32_MAX) {
    return std::nullopt;
  }
  std::string contents(status.st_size, '\0');
  contents.resize(std::max<ssize_t>(
      TEMP_FAILURE_RETRY(read(file.descriptor(), contents.data(), contents.size())), 0));
  return contents;
}

void give_to_mono(MonoImage* image, const std::string& symbols) {
  mono.debug_open_image_from_memory(image, bytes_of(symbols).data(),
                                    static_cast<int>(symbols.size()));
}

// The framework and Mono's own tools usually come without symbols.
bool is_part_of_mono(MonoImage* image) {
  const char* const root = mono.assembly_getrootdir();
  return is_framework_assembly(mono.image_get_name(image)) ||
         (root != nullptr && std::string_view(mono.image_get_filename(image))
                                 .starts_with(std::string(root) + "/mono/"));
}

}  // namespace

void SymbolLoader::load_for(MonoImage* image, bool are_lines_expected) {
  const char* const guid = mono.image_get_guid(image);
  if (!mono.debug_enabled() || guid == nullptr || mono.image_get_name(image) == nullptr ||
      mono.image_get_filename(image) == nullptr) {
    return;
  }
  const std::string assembly = mono.image_get_filename(image);
  const bool has_usual_suffix = assembly.ends_with(".exe") || assembly.ends_with(".dll");
  // An assembly from memory brings its own symbols, if any. One with a file's name is from a host's
  // archive, and reports show its note only if no line was found.
  if (access(assembly.c_str(), F_OK) != 0) {
    if (has_usual_suffix) note_missing(image, Cause::kNoFile, "");
    return;
  }
  const std::string pdb_path =
      assembly.substr(0, assembly.size() - (has_usual_suffix ? 4 : 0)) + ".pdb";
  const std::string mdb_path = assembly + ".mdb";
  const std::optional<std::string> pdb = read_whole_file(pdb_path);
  const std::optional<std::string> mdb = read_whole_file(mdb_path);
  const bool has_pdb = pdb && is_portable_pdb(bytes_of(*pdb));
  const SymbolFileState mdb_state =
      mdb ? examine_mdb(bytes_of(*mdb), guid) : SymbolFileState::kDamaged;

  if (mdb_state == SymbolFileState::kWhole) return give_to_mono(image, *mdb);
  if (has_pdb && is_whole_portable_pdb(bytes_of(*pdb))) {
    give_to_mono(image, *pdb);
    // Only Mono can tell whether a PDB fits, so reports show this note only if no line was found.
    if (are_lines_expected) note_missing(image, Cause::kFileOfAnotherBuild, "");
    return;
  }
  if (!has_pdb && !mdb) return note_missing(image, Cause::kNoFile, "");
  give_to_mono(image, empty_mdb(guid));
  const bool is_stale = !has_pdb && mdb_state == SymbolFileState::kOfAnotherBuild;
  note_missing(image, is_stale ? Cause::kFileOfAnotherBuild : Cause::kDamagedFile,
               has_pdb ? pdb_path : mdb_path);
}

// `path` is that of a file which is known to be unusable, or empty.
void SymbolLoader::note_missing(MonoImage* image, Cause cause, const std::string& path) {
  if (path.empty() && is_part_of_mono(image)) return;
  const std::string assembly = mono.image_get_name(image);
  {
    const std::lock_guard locked(lock_);
    if (noted_assemblies_.size() >= kMaxMissingLines) return;
    if (!noted_assemblies_.insert(assembly).second) return;
  }
  log_queue_.post(MissingLines{assembly, cause});
  if (path.empty()) return;
  print_message(
      "Symbol file " + path +
      (cause == Cause::kDamagedFile ? " is damaged or incomplete" : " is of another build") +
      ", so " + assembly + " gets no line numbers");
}

}  // namespace heapbuddy
