#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// What an executable or a shared library shares with the dynamic linker.
struct ElfSymbols {
  uint16_t machine = 0;
  bool is_64_bit = false;
  // These point into the file. Both are empty unless it is 64-bit and has its section headers.
  std::set<std::string_view> exports;
  std::set<std::string_view> imports;
};

// Nothing if it is not an ELF file. A table that lies outside the file counts as empty.
std::optional<ElfSymbols> read_elf_symbols(Bytes file);

// What the dynamic linker compares before it loads a file. The names point into the file.
struct ElfLinkage {
  std::string_view interpreter;
  std::string_view soname;
  std::set<std::string_view> versions;  // of the symbols that it defines
  // Each library that it needs, with the versions that this must define.
  std::map<std::string_view, std::set<std::string_view>> needs;
};

// Empty unless it is a 64-bit ELF file with its section headers.
ElfLinkage read_elf_linkage(Bytes file);

struct ElfDefinition {
  uint64_t address = 0;  // as if the file were loaded at 0
  uint64_t size = 0;
  bool is_function = false;
};

// Looks in the full symbol table, which also has what is not exported, and which `strip` removes.
// Nothing unless exactly one function or variable has that name.
std::optional<ElfDefinition> find_in_symbol_table(Bytes file, std::string_view name);

}  // namespace heapbuddy
