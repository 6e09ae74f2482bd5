#include "libheapbuddy/report/run/record_listing.h"

#include <array>
#include <optional>
#include <vector>

#include "libheapbuddy/census/census.h"

namespace heapbuddy {
namespace {

struct FieldCollector {
  Value::Object fields;

  template <class T>
  void operator()(const char* name, const T& value) {
    if constexpr (std::is_enum_v<T>) {
      fields.push_back({name, static_cast<uint64_t>(value)});
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      fields.push_back({name, std::string(value)});
    } else {
      fields.push_back({name, value});
    }
  }

  void operator()(const char* name, const std::vector<uint64_t>& numbers) {
    fields.push_back({name, Value::List(numbers.begin(), numbers.end())});
  }

  void operator()(const char* /*name*/, const Counters& difference) {
    constexpr std::array kNames = {"allocated_objects", "allocated_bytes", "allocated_age",
                                   "allocated_weight",  "live_objects",    "live_bytes",
                                   "live_age",          "live_weight"};
    for (size_t i = 0; i < kNames.size(); ++i) {
      fields.push_back({kNames[i], static_cast<int64_t>(difference.*Counters::members()[i])});
    }
  }
};

class Lister final : public RecordSink {
 public:
  Lister(const LogReader& log, const std::function<bool(const Value&)>& receive)
      : log_(log), receive_(receive) {}

  bool wants_more() const { return wants_more_; }

  void on_process(const Process& process) override { list("process", process); }
  void on_type(const TypeDefinition& type) override { list("type", type, types_++); }
  void on_type_category(const TypeCategory& category) override { list("type_category", category); }
  void on_method(const MethodDefinition& method) override { list("method", method, methods_++); }
  void on_file(const FileDefinition& file) override { list("file", file, files_++); }
  void on_frame(const FrameDefinition& frame) override { list("frame", frame, frames_++); }
  void on_stack(const StackDefinition& stack) override { list("stack", stack, stacks_++); }
  void on_context(const ContextDefinition& context) override {
    list("context", context, contexts_++);
  }
  void on_changes(const Changes& changes) override { list("changes", changes); }
  void on_change(const ContextChange& change) override { list("change", change); }
  void on_type_table_row(const TypeTableRow& row) override { list("type_table", row); }
  void on_survivors(const Survivors& survivors) override { list("survivors", survivors); }
  void on_collection(const Collection& collection) override { list("gc", collection); }
  void on_reason(const Reason& reason) override { list("reason", reason); }
  void on_resize(const Resize& resize) override { list("resize", resize); }
  void on_progress(const Progress& progress) override { list("progress", progress); }
  void on_object_event(const ObjectEvent& event) override { list("object", event); }
  void on_dump(const Dump& dump) override { list("dump", dump); }
  void on_census(const CensusHead& head, Bytes body) override {
    const Census census{PackedCensus(body)};
    list("census", head);
    for (size_t id = 0; id < census.types.size(); ++id) list("census_type", census.types[id], id);
    for (size_t id = 0; id < census.nodes.size(); ++id) list("census_path", census.nodes[id], id);
    for (const CensusOrigin& origin : census.origins) list("census_origin", origin);
    for (const CensusLink& link : census.links) list("census_link", link);
  }
  void on_notice(const Notice& notice) override { list("notice", notice); }
  void on_unload(const Unload& unload) override { list("unload", unload); }
  void on_missing_lines(const MissingLines& missing) override { list("missing_lines", missing); }
  void on_resource_site(const ResourceSite& site) override {
    list("resource_site", site, sites_++);
  }
  void on_site_stack(const SiteStack& stack) override { list("site_stack", stack); }
  void on_site_change(const SiteChange& change) override { list("site_change", change); }
  void on_resource_reading(const ResourceReading& reading) override {
    list("resource_reading", reading);
  }
  void on_resident_parts(const ResidentParts& parts) override { list("resident_parts", parts); }
  void on_finalizable_type(const FinalizableType& type) override { list("finalizable_type", type); }
  void on_mark(const Mark& mark) override { list("mark", mark); }
  void on_gap(const Gap& gap) override { list("gap", gap); }
  void on_omitted(const OmittedCollections& omitted) override { list("omitted", omitted); }
  void on_end(const End& end) override { list("end", end); }
  void on_unknown(uint8_t tag, Bytes body) override {
    deliver("unknown", {{"tag", tag}, {"bytes", body.size()}});
  }

 private:
  template <class Structure>
  void list(const char* kind, const Structure& structure, std::optional<uint64_t> id = {}) {
    FieldCollector collector;
    if (id) collector("id", *id);
    Structure::fields(structure, collector);
    deliver(kind, std::move(collector.fields));
  }

  void deliver(const char* kind, Value::Object fields) {
    wants_more_ = wants_more_ &&
                  receive_(Value::Object{
                      {"offset", log_.offset()}, {"record", kind}, {"fields", std::move(fields)}});
  }

  const LogReader& log_;
  const std::function<bool(const Value&)>& receive_;
  bool wants_more_ = true;
  uint64_t types_ = 0;
  uint64_t methods_ = 0;
  uint64_t files_ = kFirstFile;
  uint64_t frames_ = 0;
  uint64_t stacks_ = kFirstStack;
  uint64_t contexts_ = 0;
  uint64_t sites_ = 0;
};

}  // namespace

void list_records(LogReader& log, const std::function<bool(const Value& entry)>& receive) {
  Lister lister(log, receive);
  while (lister.wants_more() && log.read_next(lister)) {
  }
}

}  // namespace heapbuddy
