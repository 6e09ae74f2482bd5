#include "libheapbuddy/format/record_sink.h"

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/record_writer.h"

namespace heapbuddy {
namespace {

template <class Entry>
void deliver_entries(Decoder& body, RecordSink& sink, void (RecordSink::*receive)(const Entry&)) {
  while (!body.at_end()) (sink.*receive)(body.read<Entry>());
}

}  // namespace

void deliver_record(uint8_t tag, Bytes body, RecordSink& sink) {
  Decoder fields(body);
  switch (static_cast<Tag>(tag)) {
    case Tag::kTypes: return deliver_entries(fields, sink, &RecordSink::on_type);
    case Tag::kTypeCategories: return deliver_entries(fields, sink, &RecordSink::on_type_category);
    case Tag::kMethods: return deliver_entries(fields, sink, &RecordSink::on_method);
    case Tag::kFiles: return deliver_entries(fields, sink, &RecordSink::on_file);
    case Tag::kFrames: return deliver_entries(fields, sink, &RecordSink::on_frame);
    case Tag::kStacks: return deliver_entries(fields, sink, &RecordSink::on_stack);
    case Tag::kContexts: return deliver_entries(fields, sink, &RecordSink::on_context);
    case Tag::kTypeTable: return deliver_entries(fields, sink, &RecordSink::on_type_table_row);
    case Tag::kSurvivors: return deliver_entries(fields, sink, &RecordSink::on_survivors);
    case Tag::kObjectEvents: return deliver_entries(fields, sink, &RecordSink::on_object_event);
    case Tag::kChanges:
      sink.on_changes(fields.read<Changes>());
      return deliver_entries(fields, sink, &RecordSink::on_change);
    case Tag::kProcess: return sink.on_process(fields.read<Process>());
    case Tag::kCollection: return sink.on_collection(fields.read<Collection>());
    case Tag::kReason: return sink.on_reason(fields.read<Reason>());
    case Tag::kResize: return sink.on_resize(fields.read<Resize>());
    case Tag::kProgress: return sink.on_progress(fields.read<Progress>());
    case Tag::kDump: return sink.on_dump(fields.read<Dump>());
    case Tag::kCensus: return sink.on_census(fields.read<CensusHead>(), body);
    case Tag::kNotice: return sink.on_notice(fields.read<Notice>());
    case Tag::kUnload: return sink.on_unload(fields.read<Unload>());
    case Tag::kMissingLines: return sink.on_missing_lines(fields.read<MissingLines>());
    case Tag::kResourceSites: return deliver_entries(fields, sink, &RecordSink::on_resource_site);
    case Tag::kSiteStacks: return deliver_entries(fields, sink, &RecordSink::on_site_stack);
    case Tag::kSiteChanges: return deliver_entries(fields, sink, &RecordSink::on_site_change);
    case Tag::kFinalizableTypes:
      return deliver_entries(fields, sink, &RecordSink::on_finalizable_type);
    case Tag::kResourceReading: return sink.on_resource_reading(fields.read<ResourceReading>());
    case Tag::kResidentParts: return sink.on_resident_parts(fields.read<ResidentParts>());
    case Tag::kMark: return sink.on_mark(fields.read<Mark>());
    case Tag::kEnd: return sink.on_end(fields.read<End>());
    case Tag::kGap: return sink.on_gap(fields.read<Gap>());
    case Tag::kOmitted: return sink.on_omitted(fields.read<OmittedCollections>());
    case Tag::kSuperseded: return;
    case Tag::kPacked: break;
  }
  sink.on_unknown(tag, body);
}

void deliver_records(Bytes records, RecordSink& sink) {
  for_each_record(records, [&](uint8_t tag, Bytes body) { deliver_record(tag, body, sink); });
}

}  // namespace heapbuddy
