#include "analyzer/hosts/binary.h"

#include <cstring>

#include "libheapbuddy/process/launcher_protocol.h"

namespace heapbuddy {

std::optional<Binary> Binary::open(const std::string& path) {
  const MappedFile file(path);
  std::optional<ElfSymbols> symbols = read_elf_symbols(file.bytes());
  if (!symbols) return std::nullopt;
  return Binary(path, file, std::move(*symbols));
}

bool Binary::mentions(std::string_view text) const {
  return memmem(file_.bytes().data(), file_.bytes().size(), text.data(), text.size()) != nullptr;
}

bool Binary::is_native() const {
  const std::optional<Binary> analyzer = open("/proc/self/exe");
  return !analyzer || (analyzer->symbols_.machine == symbols_.machine &&
                       analyzer->symbols_.is_64_bit == symbols_.is_64_bit);
}

// Where its functions cannot be seen, Mono is known by a complaint that its start-up holds. The
// analyzer holds that text too, but only here, so it is ruled out by another.
bool Binary::is_runtime() const {
  return exports("mono_jit_init") ||
         (mentions("Mono requires /proc to be mounted") && !mentions(kLauncherVariable));
}

bool Binary::offers(std::string_view name) const {
  return exports(name) || (is_boehm_symbol(name) && find_in_symbol_table(file_.bytes(), name));
}

// Only SGen gives this reason for a collection.
bool Binary::uses_boehm() const { return !mentions("Nursery full"); }

RuntimeSupport Binary::support() const {
  return assess_runtime([this](const char* name) { return offers(name); }, uses_boehm());
}

}  // namespace heapbuddy
