#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "libheapbuddy/base/mapped_file.h"
#include "libheapbuddy/process/elf_symbols.h"
#include "libheapbuddy/process/runtime_support.h"

namespace heapbuddy {

// An executable or a shared library, which is read and never run.
class Binary {
 public:
  // Nothing unless it is a readable ELF file.
  static std::optional<Binary> open(const std::string& path);

  const std::string& path() const { return path_; }
  bool exports(std::string_view name) const { return symbols_.exports.contains(name); }
  bool imports(std::string_view name) const { return symbols_.imports.contains(name); }
  // Anywhere in the file, such as a name that it looks up while it runs.
  bool mentions(std::string_view text) const;
  std::string_view interpreter() const { return read_elf_linkage(file_.bytes()).interpreter; }
  // Whether it is for the same processor as this analyzer, and so as the module.
  bool is_native() const;

  // Whether Mono's own code is in it, of any version and whether or not that is exported.
  bool is_runtime() const;

  // These are for a runtime.
  bool offers(std::string_view name) const;  // whether the module would find it
  bool uses_boehm() const;
  RuntimeSupport support() const;

 private:
  Binary(std::string path, MappedFile file, ElfSymbols symbols)
      : path_(std::move(path)), file_(std::move(file)), symbols_(std::move(symbols)) {}

  std::string path_;
  MappedFile file_;
  ElfSymbols symbols_;
};

}  // namespace heapbuddy
