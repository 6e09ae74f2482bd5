#pragma once

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/census_records.h"
#include "libheapbuddy/format/records.h"
#include "libheapbuddy/format/resource_records.h"
#include "libheapbuddy/format/thinned_records.h"

namespace heapbuddy {

// Receives a log's contents in order. Readers of every version deliver them in this one shape.
// A method may throw FormatError for what makes no sense to it.
class RecordSink {
 public:
  virtual ~RecordSink() = default;

  virtual void on_process(const Process& /*process*/) {}
  virtual void on_type(const TypeDefinition& /*type*/) {}
  virtual void on_type_category(const TypeCategory& /*category*/) {}
  virtual void on_method(const MethodDefinition& /*method*/) {}
  virtual void on_file(const FileDefinition& /*file*/) {}
  virtual void on_frame(const FrameDefinition& /*frame*/) {}
  virtual void on_stack(const StackDefinition& /*stack*/) {}
  virtual void on_context(const ContextDefinition& /*context*/) {}
  virtual void on_changes(const Changes& /*changes*/) {}
  virtual void on_change(const ContextChange& /*change*/) {}
  virtual void on_type_table_row(const TypeTableRow& /*row*/) {}
  virtual void on_survivors(const Survivors& /*survivors*/) {}
  virtual void on_collection(const Collection& /*collection*/) {}
  virtual void on_reason(const Reason& /*reason*/) {}
  virtual void on_resize(const Resize& /*resize*/) {}
  virtual void on_progress(const Progress& /*progress*/) {}
  virtual void on_object_event(const ObjectEvent& /*event*/) {}
  virtual void on_dump(const Dump& /*dump*/) {}
  // `body` is the whole record's, for a Census to decode when it is wanted.
  virtual void on_census(const CensusHead& /*head*/, Bytes /*body*/) {}
  virtual void on_notice(const Notice& /*notice*/) {}
  virtual void on_unload(const Unload& /*unload*/) {}
  virtual void on_missing_lines(const MissingLines& /*missing*/) {}
  virtual void on_resource_site(const ResourceSite& /*site*/) {}
  virtual void on_site_stack(const SiteStack& /*stack*/) {}
  virtual void on_site_change(const SiteChange& /*change*/) {}
  virtual void on_resource_reading(const ResourceReading& /*reading*/) {}
  virtual void on_resident_parts(const ResidentParts& /*parts*/) {}
  virtual void on_finalizable_type(const FinalizableType& /*type*/) {}
  virtual void on_mark(const Mark& /*mark*/) {}
  virtual void on_gap(const Gap& /*gap*/) {}
  virtual void on_omitted(const OmittedCollections& /*omitted*/) {}
  virtual void on_end(const End& /*end*/) {}
  virtual void on_unknown(uint8_t /*tag*/, Bytes /*body*/) {}
};

// Decodes the body of one record that is not packed. Throws FormatError.
void deliver_record(uint8_t tag, Bytes body, RecordSink& sink);

// The same for each record, as for_each_record() finds them.
void deliver_records(Bytes records, RecordSink& sink);

}  // namespace heapbuddy
