#include "libheapbuddy/census/heap_type.h"

#include <algorithm>
#include <array>
#include <utility>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {
namespace {

// It is made at load and never destroyed: a trace may neither allocate nor lose it at exit.
const HeapField* const kEphemeron = new HeapField(std::string(kEphemeronField), UINT32_MAX);

}  // namespace

// FNV-1a.
uint64_t key_of_name(std::string_view name) {
  uint64_t key = 0xcbf29ce484222325;
  for (const char letter : name) key = (key ^ static_cast<uint8_t>(letter)) * 0x100000001b3;
  return key | 1;
}

std::string source_name(const FieldDefinition& field) {
  constexpr std::string_view kSuffix = ">k__BackingField";
  std::string name = field.name;
  for (size_t end = 0; (end = name.find(kSuffix)) != std::string::npos;) {
    name.erase(end, kSuffix.size());
    if (const size_t start = name.rfind('<', end); start != std::string::npos) name.erase(start, 1);
  }
  return name;
}

HeapType::HeapType(std::string given_name, std::string given_assembly, const HeapType* given_parent,
                   bool is_array)
    : name(std::move(given_name)),
      assembly(std::move(given_assembly)),
      parent(given_parent),
      key(key_of_name(name)),
      is_plumbing(is_array || is_plumbing_type(name) ||
                  (parent != nullptr && parent->name == "System.MulticastDelegate")),
      is_framework(is_framework_type(name, assembly)) {}

void HeapType::set_references(std::span<const FieldDefinition> fields) {
  for (const FieldDefinition& field : fields) {
    if (field.type == FieldType::kReference && !field.is_static) {
      references.emplace_back(source_name(field), field.offset);
    }
  }
  if (parent != nullptr) {
    references.insert(references.end(), parent->references.begin(), parent->references.end());
  }
  // Fields with an explicit layout may overlap.
  std::ranges::stable_sort(references, {}, &HeapField::offset);
  const auto repeated = std::ranges::unique(references, {}, &HeapField::offset);
  references.erase(repeated.begin(), repeated.end());
}

// Mono does not tell which root is which field, so this goes by the nearest declared type.
std::string_view name_thread_static(const HeapType& type, std::span<const ThreadStaticField> fields,
                                    ByteBuffer& scratch) {
  scratch.clear();
  for (const HeapType* one = &type; one->parent != nullptr && scratch.empty(); one = one->parent) {
    for (const ThreadStaticField& field : fields) {
      if (field.type != one->name) continue;
      for (const std::string_view part : std::array<std::string_view, 4>{
               scratch.empty() ? "" : "|", field.owner, ":", field.name}) {
        scratch.append(bytes_of(part));
      }
    }
  }
  return text_of(scratch.view());
}

const HeapField& ephemeron_field() { return *kEphemeron; }

}  // namespace heapbuddy
