#include "profiler/native/residency.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include "libheapbuddy/base/quantities.h"
#include "profiler/native/own_blocks.h"

namespace heapbuddy {
namespace {

// glibc aligns the heap of each further arena to this.
constexpr uintptr_t kArenaBytes = 64 << 20;
// A smaller block shares its pages with others, and counts as resident.
constexpr uint64_t kMinMeasuredBytes = 16 << 10;

struct Area {
  enum class Kind { kAnonymous, kFile, kAfterFile, kMalloc, kStack };

  AddressRange range;
  Kind kind = Kind::kAnonymous;
  uint64_t rss_bytes = 0;
};

Area area_of(const std::string& line, const Area* previous) {
  Area area;
  int name_start = 0;
  std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %*s %*s %*s %*s %n", &area.range.start,
              &area.range.end, &name_start);
  const std::string_view name = std::string_view(line).substr(name_start);
  // The kernel lists shared anonymous memory as a deleted /dev/zero.
  const bool is_anonymous =
      name.empty() || name.starts_with("[anon") || name.starts_with("/dev/zero");
  if (name == "[heap]" || (is_anonymous && area.range.start % kArenaBytes == 0)) {
    area.kind = Area::Kind::kMalloc;
  } else if (name == "[stack]") {
    area.kind = Area::Kind::kStack;
  } else if (!is_anonymous) {
    area.kind = Area::Kind::kFile;
  } else if (previous != nullptr && previous->kind == Area::Kind::kFile &&
             previous->range.end == area.range.start) {
    area.kind = Area::Kind::kAfterFile;  // it starts with a library's zeroed variables
  }
  return area;
}

std::vector<Area> read_areas(const HeldFile& smaps) {
  std::vector<Area> areas;
  std::vector<char> buffer(32 << 10);
  std::string line;
  uint64_t offset = 0;
  for (ssize_t length = 0; (length = smaps.read_at(offset, buffer)) > 0; offset += length) {
    for (std::string_view rest(buffer.data(), length); !rest.empty();) {
      const size_t end = rest.find('\n');
      line += rest.substr(0, end);
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      // The lines of an area's figures begin with a capital.
      if (std::isdigit(line[0]) != 0 || std::islower(line[0]) != 0) {
        areas.push_back(area_of(line, areas.empty() ? nullptr : &areas.back()));
      } else if (line.starts_with("Rss:") && !areas.empty()) {
        areas.back().rss_bytes = std::strtoull(&line[std::strlen("Rss:")], nullptr, 10) << 10;
      }
      line.clear();
    }
  }
  return areas;
}

// A page that was only read counts too, although it is the kernel's shared page of zeros.
uint64_t bytes_in_core(AddressRange range) {
  const uintptr_t page = getpagesize();
  std::array<unsigned char, 4096> flags;
  uint64_t pages = 0;
  for (uintptr_t start = range.start / page * page; start < range.end;
       start += flags.size() * page) {
    const size_t count = std::min(flags.size(), (range.end - start + page - 1) / page);
    if (mincore(reinterpret_cast<void*>(start), count * page, flags.data()) != 0) break;
    pages += std::count_if(flags.begin(), flags.begin() + count,
                           [](unsigned char flag) { return (flag & 1) != 0; });
  }
  return std::min(pages * page, range.end - range.start);
}

// Addresses, in order, within memory that libc has mapped without a hook seeing it.
struct Landmarks {
  std::vector<uintptr_t> large_blocks;   // which malloc may have mapped one by one
  std::vector<uintptr_t> ended_threads;  // whose stacks stay until they are joined
};

bool has_any_in(const std::vector<uintptr_t>& addresses, AddressRange range) {
  const auto first = std::ranges::lower_bound(addresses, range.start);
  return first != addresses.end() && *first < range.end;
}

class AreaDivider {
 public:
  AreaDivider(const MappingTable& table, const Landmarks& landmarks, ResidentParts& parts)
      : mappings_(table.mappings()), landmarks_(landmarks), parts_(parts) {}

  void add(const Area& area) {
    parts_.rss_bytes += area.rss_bytes;
    if (area.kind == Area::Kind::kFile) parts_.file_bytes += area.rss_bytes;
    if (area.kind == Area::Kind::kFile || area.rss_bytes == 0) return;
    pieces_.clear();
    auto mapping = mappings_.upper_bound(area.range.start);
    if (mapping != mappings_.begin() && std::prev(mapping)->second.end > area.range.start) {
      --mapping;
    }
    uintptr_t done = area.range.start;
    for (; mapping != mappings_.end() && mapping->first < area.range.end; ++mapping) {
      if (mapping->first > done) {
        add_piece({done, mapping->first}, part_of_gap(area, {done, mapping->first}));
      }
      const AddressRange range = {std::max(done, mapping->first),
                                  std::min(area.range.end, mapping->second.end)};
      add_piece(range, part_of(mapping->second.owner));
      done = range.end;
    }
    if (done < area.range.end) {
      add_piece({done, area.range.end}, part_of_gap(area, {done, area.range.end}));
    }

    uint64_t total = 0;
    for (Piece& piece : pieces_) {
      total += piece.bytes = pieces_.size() == 1 ? area.rss_bytes : bytes_in_core(piece.range);
    }
    const double scale = std::min(1.0, share_of(area.rss_bytes, total));
    for (const Piece& piece : pieces_) {
      if (piece.part != nullptr) {
        *piece.part += static_cast<uint64_t>(static_cast<double>(piece.bytes) * scale);
      }
    }
  }

 private:
  struct Piece {
    AddressRange range;
    uint64_t* part;  // null if it is unexplained
    uint64_t bytes;
  };

  void add_piece(AddressRange range, uint64_t* part) {
    if (!pieces_.empty() && pieces_.back().part == part) {
      pieces_.back().range.end = range.end;
    } else {
      pieces_.push_back({range, part, 0});
    }
  }

  uint64_t* part_of(MappingOwner owner) const {
    switch (owner) {
      case MappingOwner::kCollector: return &parts_.collector_bytes;
      case MappingOwner::kCode: return &parts_.code_bytes;
      case MappingOwner::kMalloc: return &parts_.malloc_bytes;
      case MappingOwner::kLibrary: return &parts_.library_mapping_bytes;
      case MappingOwner::kStack: return &parts_.stack_bytes;
      case MappingOwner::kProfiler: return &parts_.profiler_bytes;
      case MappingOwner::kNone: break;
    }
    return nullptr;
  }

  uint64_t* part_of_gap(const Area& area, AddressRange gap) const {
    if (area.kind == Area::Kind::kStack || has_any_in(landmarks_.ended_threads, gap)) {
      return &parts_.stack_bytes;
    }
    if (area.kind == Area::Kind::kMalloc || has_any_in(landmarks_.large_blocks, gap)) {
      return &parts_.malloc_bytes;
    }
    constexpr uintptr_t kMaxVariableBytes = 4 << 20;
    const bool is_variables = area.kind == Area::Kind::kAfterFile &&
                              gap.start == area.range.start &&
                              gap.end - gap.start < kMaxVariableBytes;
    return is_variables ? &parts_.file_bytes : nullptr;
  }

  const std::map<uintptr_t, MappingTable::Mapping>& mappings_;
  const Landmarks& landmarks_;
  ResidentParts& parts_;
  std::vector<Piece> pieces_;
};

}  // namespace

ResidencyMeter::ResidencyMeter() : smaps_(hold_for_reading("/proc/self/smaps")) {}

std::optional<Residency> ResidencyMeter::measure(const MappingTable& mappings,
                                                 const BlockTable& blocks,
                                                 const SiteTable& sites) const {
  const std::vector<Area> areas = read_areas(smaps_);
  if (areas.empty()) return std::nullopt;
  Residency residency = {{}, std::vector<uint64_t>(sites.size())};
  const auto add_untouched = [&](SiteId site, AddressRange range, uint64_t count) {
    if (site < residency.untouched_bytes.size()) {
      residency.untouched_bytes[site] += count * (range.end - range.start - bytes_in_core(range));
    }
  };
  Landmarks landmarks;
  blocks.for_each([&](uint64_t address, Block block) {
    if (block.bytes != 0 && block.bytes < kMinMeasuredBytes) return;
    const Resource resource = sites.definition(block.site).resource;
    if (resource == Resource::kThread) landmarks.ended_threads.push_back(address);
    if (block.bytes == 0 || !is_native_memory(resource)) return;
    landmarks.large_blocks.push_back(address);
    add_untouched(block.site, {address, address + block.bytes}, block.count);
  });
  std::ranges::sort(landmarks.large_blocks);
  std::ranges::sort(landmarks.ended_threads);
  for (const auto& [start, mapping] : mappings.mappings()) {
    if (mapping.owner == MappingOwner::kLibrary) {
      add_untouched(mapping.site, {start, mapping.end}, 1);
    }
  }

  ResidentParts& parts = residency.parts;
  AreaDivider divider(mappings, landmarks, parts);
  for (const Area& area : areas) divider.add(area);
  const uint64_t own_bytes = std::min(parts.malloc_bytes, OwnBlocks::small_bytes());
  parts.malloc_bytes -= own_bytes;
  parts.profiler_bytes += own_bytes;
  return residency;
}

}  // namespace heapbuddy
