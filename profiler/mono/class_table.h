#pragma once

#include <map>
#include <vector>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/dump_records.h"
#include "profiler/mono/api.h"

namespace heapbuddy {

struct ClassDescriptions {
  std::vector<ClassDefinition> classes;
  std::vector<ClassAssembly> assemblies;
  std::vector<FieldDefinition> fields;
  std::vector<DeclaredType> declared_types;
  std::map<std::string, std::vector<EnumMember>> enums;  // by type
};

// The classes of one dump: numbered in its pause, and described after it.
class ClassTable {
 public:
  // Safe in a pause. `vtable` may be null; the first that is not gives the statics' values.
  ClassId id_of(MonoClass* type, MonoVTable* vtable);

  // Also numbers their ancestors. It takes Mono's locks, and no AppDomain may have been unloaded
  // since the first id_of(). Throws an Error past the format's limits, or if memory ran out.
  ClassDescriptions describe();

 private:
  struct Entry {
    MonoClass* type;
    MonoVTable* vtable;
  };

  uint32_t& slot_of(MonoClass* type);
  bool grow();

  MappedVector<Entry> entries_;
  MappedVector<uint32_t> slots_;  // an open hash table of ids plus one
};

// Where an instance has its references, or where one element of an array has; in ascending order.
std::vector<uint32_t> reference_offsets_of(MonoClass* type);

// As dumps spell it.
std::string name_of_type(MonoType* type);

}  // namespace heapbuddy
