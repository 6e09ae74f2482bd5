#include "libheapbuddy/process/elf_symbols.h"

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
Entry entry_at(Bytes table, uint64_t offset) {
  Entry entry{};
  const Bytes bytes = part_of(table, offset, sizeof(Entry));
  if (!bytes.empty()) std::memcpy(&entry, bytes.data(), sizeof(Entry));
  return entry;
}

template <class Entry>
Entry entry_of(Bytes table, uint64_t index) {
  return entry_at<Entry>(table, index * sizeof(Entry));
}

std::string_view up_to_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

// A section's entries, and the strings that they refer to.
struct Section {
  Bytes table;
  std::string_view names;

  std::string_view name_at(uint64_t offset) const {
    return offset < names.size() ? up_to_zero(names.substr(offset, kMaxSymbolBytes)) : "";
  }
};

// The first of that type.
Section find_section(Bytes file, uint32_t type) {
  const auto header = entry_of<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  const Bytes sections = part_of(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (size_t number = 0; number < header.e_shnum; ++number) {
    const auto section = entry_of<Elf64_Shdr>(sections, number);
    if (section.sh_type != type) continue;
    const auto strings = entry_of<Elf64_Shdr>(sections, section.sh_link);
    return {part_of(file, section.sh_offset, section.sh_size),
            text_of(part_of(file, strings.sh_offset, strings.sh_size))};
  }
  return {};
}

// Calls `visit(name, symbol)` for each symbol in the first section of that type.
template <class Visitor>
void for_each_symbol(Bytes file, uint32_t section_type, const Visitor& visit) {
  const Section section = find_section(file, section_type);
  for (size_t index = 0; index < section.table.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = entry_of<Elf64_Sym>(section.table, index);
    if (symbol.st_name < section.names.size()) visit(section.name_at(symbol.st_name), symbol);
  }
}

// Calls `visit(offset, entry)` along a list in which each entry has the distance to the next. The
// lists of a damaged file may overlap, so the steps are limited.
template <class Entry, class Visitor>
void follow_list(Bytes table, uint64_t offset, uint32_t Entry::*next, const Visitor& visit) {
  constexpr int kMaxSteps = 256;
  for (int step = 0; step < kMaxSteps && offset < table.size(); ++step) {
    const auto entry = entry_at<Entry>(table, offset);
    visit(offset, entry);
    if (entry.*next == 0) return;
    offset += entry.*next;
  }
}

std::string_view interpreter_of(Bytes file) {
  const auto header = entry_of<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return "";
  const Bytes segments = part_of(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (size_t number = 0; number < header.e_phnum; ++number) {
    if (const auto segment = entry_of<Elf64_Phdr>(segments, number); segment.p_type == PT_INTERP) {
      return up_to_zero(text_of(part_of(file, segment.p_offset, segment.p_filesz)));
    }
  }
  return "";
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

ElfLinkage read_elf_linkage(Bytes file) {
  ElfLinkage linkage;
  linkage.interpreter = interpreter_of(file);
  const Section dynamic = find_section(file, SHT_DYNAMIC);
  for (size_t index = 0; index < dynamic.table.size() / sizeof(Elf64_Dyn); ++index) {
    const auto entry = entry_of<Elf64_Dyn>(dynamic.table, index);
    if (entry.d_tag == DT_SONAME) linkage.soname = dynamic.name_at(entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED) linkage.needs.try_emplace(dynamic.name_at(entry.d_un.d_val));
  }
  const Section defined = find_section(file, SHT_GNU_verdef);
  follow_list(defined.table, 0, &Elf64_Verdef::vd_next, [&](uint64_t at, const Elf64_Verdef& one) {
    linkage.versions.insert(
        defined.name_at(entry_at<Elf64_Verdaux>(defined.table, at + one.vd_aux).vda_name));
  });
  const Section needed = find_section(file, SHT_GNU_verneed);
  follow_list(needed.table, 0, &Elf64_Verneed::vn_next, [&](uint64_t at, const Elf64_Verneed& one) {
    std::set<std::string_view>& versions = linkage.needs[needed.name_at(one.vn_file)];
    follow_list(needed.table, at + one.vn_aux, &Elf64_Vernaux::vna_next,
                [&](uint64_t /*at*/, const Elf64_Vernaux& version) {
                  versions.insert(needed.name_at(version.vna_name));
                });
  });
  return linkage;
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
