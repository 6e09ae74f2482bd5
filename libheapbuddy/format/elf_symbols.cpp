#include "libheapbuddy/format/elf_symbols.h"

#include <elf.h>

#include <cstring>

namespace heapbuddy {
namespace {

// Longer names are not Mono's, and searching for their ends could take quadratic time.
constexpr size_t kMaxSymbolBytes = 256;

Bytes part_of(Bytes file, uint64_t offset, uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset ? file.subspan(offset, size)
                                                               : Bytes();
}

// All zeros if the table is too short.
template <class Entry>
Entry entry_of(Bytes table, uint64_t index) {
  Entry entry{};
  const Bytes bytes = part_of(table, index * sizeof(Entry), sizeof(Entry));
  if (!bytes.empty()) std::memcpy(&entry, bytes.data(), sizeof(Entry));
  return entry;
}

// Calls `visit(name, symbol)` for each symbol in the first section of that type.
template <class Visitor>
void for_each_symbol(Bytes file, uint32_t section_type, const Visitor& visit) {
  const auto header = entry_of<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return;
  const Bytes sections = part_of(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (size_t number = 0; number < header.e_shnum; ++number) {
    const auto section = entry_of<Elf64_Shdr>(sections, number);
    if (section.sh_type != section_type) continue;
    const auto strings = entry_of<Elf64_Shdr>(sections, section.sh_link);
    const std::string_view names = text_of(part_of(file, strings.sh_offset, strings.sh_size));
    const Bytes table = part_of(file, section.sh_offset, section.sh_size);
    for (size_t index = 0; index < table.size() / sizeof(Elf64_Sym); ++index) {
      const auto symbol = entry_of<Elf64_Sym>(table, index);
      if (symbol.st_name >= names.size()) continue;
      const std::string_view rest = names.substr(symbol.st_name, kMaxSymbolBytes);
      visit(rest.substr(0, rest.find('\0')), symbol);
    }
    return;
  }
}

}  // namespace

std::optional<ElfSymbols> read_elf_symbols(Bytes file) {
  const auto header = entry_of<Elf64_Ehdr>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  ElfSymbols symbols;
  symbols.machine = header.e_machine;
  symbols.is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
  for_each_symbol(file, SHT_DYNSYM, [&](std::string_view name, const Elf64_Sym& symbol) {
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return;
    const int visibility = ELF64_ST_VISIBILITY(symbol.st_other);
    if (symbol.st_shndx == SHN_UNDEF) {
      symbols.imports.insert(name);
    } else if (visibility == STV_DEFAULT || visibility == STV_PROTECTED) {
      symbols.exports.insert(name);
    }
  });
  return symbols;
}

std::optional<ElfDefinition> find_in_symbol_table(Bytes file, std::string_view name) {
  ElfDefinition found;
  size_t count = 0;
  for_each_symbol(file, SHT_SYMTAB, [&](std::string_view other, const Elf64_Sym& symbol) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (other != name || symbol.st_shndx == SHN_UNDEF) return;
    if (type != STT_FUNC && type != STT_OBJECT) return;
    found = {symbol.st_value, symbol.st_size, type == STT_FUNC};
    ++count;
  });
  return count == 1 ? std::optional(found) : std::nullopt;
}

}  // namespace heapbuddy
