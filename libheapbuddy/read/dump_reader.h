#pragma once

#include <string>

#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/dump_records.h"
#include "libheapbuddy/format/record_sink.h"

namespace heapbuddy {

// Receives a dump's contents in order, and through RecordSink its Process and definitions.
class DumpSink : public RecordSink {
 public:
  virtual void on_start(const DumpHeader& /*header*/, const DumpStart& /*start*/) {}
  virtual void on_root(const RootSlot& /*root*/) {}
  virtual void on_object(const ObjectHead& /*head*/) {}
  // These two belong to the latest object, and stay within its size. Contents come in order, at
  // offsets from the end of its header; what they pass over is zero, or past the dump's cap.
  virtual void on_reference(uint64_t /*offset*/, uint64_t /*target*/) {}
  virtual void on_contents(uint64_t /*offset*/, Bytes /*bytes*/) {}
  virtual void on_ephemeron(const Ephemeron& /*ephemeron*/) {}
  virtual void on_origin(const Origin& /*origin*/) {}
  virtual void on_class(const ClassDefinition& /*definition*/) {}
  virtual void on_class_assembly(const ClassAssembly& /*entry*/) {}
  virtual void on_thread_static(const ThreadStaticField& /*field*/) {}
  virtual void on_field(const FieldDefinition& /*field*/) {}
  virtual void on_declared_type(const DeclaredType& /*type*/) {}
  virtual void on_enum_member(const EnumMember& /*member*/) {}
  virtual void on_root_range(const RootRange& /*range*/) {}
  virtual void on_dump_end(const DumpEnd& /*end*/) {}
};

// Throws an Error for a file that is not a whole and undamaged dump.
void read_dump(const std::string& path, DumpSink& sink, const ProgressCallback& report_progress);

}  // namespace heapbuddy
