#pragma once

#include <map>
#include <vector>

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

struct DumpedClass {
  MonoClass* type = nullptr;
  std::vector<uint8_t> static_data;  // as it was in the dump's pause; empty if unknown
};

// Ids follow the order of `classes`, and then come their ancestors. It takes Mono's locks. Throws
// an Error past the format's limits.
ClassDescriptions describe_classes(std::vector<DumpedClass> classes);

// Without its parent.
ClassDefinition definition_of(MonoClass* type);

// A class's own fields, or those of an array's element, without ids, values or a limit.
std::vector<FieldDefinition> fields_of(MonoClass* type);

// As dumps spell it.
std::string name_of_type(MonoType* type);

}  // namespace heapbuddy
