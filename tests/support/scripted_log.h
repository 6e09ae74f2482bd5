#pragma once

#include <map>
#include <string>
#include <vector>

#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy::test {

// Writes the log of a run that a test makes up, for cases that a real one cannot be steered into.
class ScriptedLog {
 public:
  explicit ScriptedLog(const Process& process = usual_process());
  static Process usual_process();

  // Methods are innermost first. Each is in "App.cs", at a line of its own; one whose name starts
  // with "System." is in mscorlib, without a line.
  ContextId context(const std::string& type, const std::vector<std::string>& methods = {});

  void allocate(ContextId context, uint64_t objects, uint64_t bytes_each);

  // The next collection frees these objects, which were born before collection `birth`.
  void release(ContextId context, uint64_t objects, uint64_t bytes_each, uint64_t birth);

  // A second after the previous one, with a pause of a millisecond.
  void collect(CollectionKind kind = CollectionKind::kMajor);

  template <class Record>
  void add(const Record& record) {
    write_record(records_, record);
  }

  // Saves a complete log, or one that stops as a killed program's does.
  void finish(const std::string& path);
  void abandon(const std::string& path);

 private:
  void write_changes(bool collected);

  ByteBuffer records_;
  Header header_;
  std::map<std::string, TypeId> types_;
  std::map<std::string, FrameId> frames_;
  std::map<std::pair<StackId, FrameId>, StackId> stacks_;
  std::vector<TypeId> context_types_;
  std::map<ContextId, Accountant> pending_;
  std::map<TypeId, TypeTableRow> type_table_;
  Collection next_;
};

}  // namespace heapbuddy::test
