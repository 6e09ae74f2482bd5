#include "libheapbuddy/export/hprof.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/export/hprof_classes.h"
#include "libheapbuddy/export/hprof_stream.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/read/dump_reader.h"
#include "libheapbuddy/report/heap/dump_fields.h"

namespace heapbuddy {
namespace {

using namespace hprof;

constexpr uint32_t kEmptyTrace = kEmptyStack + 1;

// Everything but the objects comes from the graph. Those are written as the dump is read a second
// time, because the graph has no contents.
class HprofWriter final : public DumpSink {
 public:
  HprofWriter(const HeapGraph& graph, Output& output)
      : graph_(graph),
        stream_(output, (graph.process.start_unix_us + graph.end.time_us) / 1000),
        classes_(graph) {
    // Readers take ids for addresses, so classes go above the heap, and far apart.
    for (ObjectId object = 0; object < graph.size(); ++object) {
      first_class_id_ = std::max(first_class_id_, graph.addresses[object] + kMaxObjectBytes);
    }
    first_class_id_ -= first_class_id_ % kClassSpacing;
  }

  std::vector<std::string> write(const ProgressCallback& report_progress) {
    // Strings are written when first named, so whatever names them waits until all have been.
    const Fields traces = trace_records();
    const Fields class_loads = class_load_records();
    const std::vector<Fields> class_dumps = class_dump_entries();
    stream_.write_records(class_loads);
    stream_.write_records(traces);
    for (const Fields& entry : class_dumps) stream_.next_entry().text(entry.bytes());
    write_roots();
    read_dump(graph_.path, *this, report_progress);
    stream_.finish();

    std::vector<std::string> caveats = start_heap_report(graph_).notes;
    if (!graph_.start.has_contents) {
      caveats.emplace_back("The dump was taken with contents=off: numbers and text read as zero.");
    } else if (const std::optional<uint64_t> cap = graph_.start.max_content_bytes) {
      caveats.push_back(fmt::format(
          "The dump keeps the first {} of each object: numbers and text past that read as zero.",
          format_bytes(*cap)));
    }
    if (stream_.shortened_arrays() > 0) {
      caveats.push_back(fmt::format("{} had to be cut to the 2 GB that a record can hold.",
                                    count_of(stream_.shortened_arrays(), "array")));
    }
    return caveats;
  }

 private:
  static constexpr uint64_t kClassSpacing = 1 << 20;

  uint64_t class_id(size_t index) const { return first_class_id_ + index * kClassSpacing; }

  // A trace's serial number is its StackId plus one, and a frame's id its FrameId plus one.
  Fields trace_records() {
    const Symbols& symbols = graph_.symbols;
    std::vector<bool> used(symbols.stack_count());
    used[kEmptyStack] = true;
    for (ObjectId object = 0; object < graph_.size(); ++object) used[trace_of(object) - 1] = true;

    Fields records;
    std::vector<bool> written(symbols.frame_count());
    for (StackId stack = 0; stack < used.size(); ++stack) {
      if (!used[stack]) continue;
      const std::vector<FrameId> frames = symbols.frames_of(stack);
      Fields trace;
      trace.u4(stack + 1).u4(0).u4(frames.size());
      for (const FrameId frame : frames) {
        if (!written[frame]) records.record(kFrame, frame_fields(frame));
        written[frame] = true;
        trace.id(frame + 1);
      }
      records.record(kTrace, trace);
    }
    return records;
  }

  Fields frame_fields(FrameId frame) {
    const auto [method, file, line] = graph_.symbols.frame(frame);
    const std::string& name = graph_.symbols.method(method).name;
    const size_t colon = name.find(':');
    const size_t owner =
        classes_.of_type(colon == name.npos ? "System.Object" : name.substr(0, colon));
    Fields fields;
    fields.id(frame + 1).id(stream_.string_id(name.substr(colon + 1))).id(stream_.string_id("()V"));
    fields.id(stream_.string_id(graph_.symbols.file_path(file))).u4(owner + 1).u4(line);
    return fields;
  }

  uint32_t trace_of(ObjectId object) const {
    const StackId stack = graph_.stack_of(object);
    return stack == kNoSite ? kEmptyTrace : stack + 1;
  }

  Fields class_load_records() {
    Fields records;
    for (size_t index = 0; index < classes_.all().size(); ++index) {
      const JavaClass& one = classes_.all()[index];
      if (one.primitive) continue;
      records.record(kLoadClass, Fields()
                                     .u4(index + 1)
                                     .id(class_id(index))
                                     .u4(kEmptyTrace)
                                     .id(stream_.string_id(one.name)));
    }
    return records;
  }

  std::vector<Fields> class_dump_entries() {
    for (const Root& root : graph_.roots) {
      const RootPlace& place = graph_.root_places[root.place];
      if (!place.static_index || *place.static_index >= UINT16_MAX) continue;
      static_targets_.try_emplace(&graph_.classes[place.class_id].statics[*place.static_index],
                                  root.object);
    }
    std::vector<Fields> entries;
    for (size_t index = 0; index < classes_.all().size(); ++index) {
      const JavaClass& one = classes_.all()[index];
      if (one.primitive) continue;
      Fields& entry = entries.emplace_back();
      entry.u1(kStickyClassRoot).id(class_id(index));
      entry.u1(kClassDump).id(class_id(index)).u4(kEmptyTrace);
      entry.id(one.parent ? class_id(*one.parent) : 0);
      // Loader, signers, protection domain and two reserved ids; then the size and no constants.
      entry.id(0).id(0).id(0).id(0).id(0).u4(one.instance_bytes).u2(0);
      add_statics(entry, index);
      entry.u2(one.fields.size());
      for (const JavaField& field : one.fields) {
        entry.id(stream_.string_id(field.name)).u1(java_type(field.type).code);
      }
    }
    return entries;
  }

  void add_statics(Fields& entry, size_t index) {
    std::span<const FieldDefinition> statics;
    if (index < graph_.classes.size()) statics = graph_.classes[index].statics;
    statics = statics.first(std::min<size_t>(statics.size(), UINT16_MAX));
    entry.u2(statics.size());
    for (const FieldDefinition& field : statics) {
      uint64_t value = field.has_value ? field.value : 0;
      if (field.type == FieldType::kReference) {
        const auto target = static_targets_.find(&field);
        value = target == static_targets_.end() ? 0 : graph_.addresses[target->second];
      }
      const JavaType& type = java_type(field.type);
      entry.id(stream_.string_id(source_name(field))).u1(type.code).number(value, type.bytes);
    }
  }

  void write_roots() {
    for (const Root& root : graph_.roots) {
      const RootPlace& place = graph_.root_places[root.place];
      const uint64_t address = graph_.addresses[root.object];
      if (place.static_index) {
        // The same field in a second AppDomain has no place in the class.
        const auto target =
            static_targets_.find(&graph_.classes[place.class_id].statics[*place.static_index]);
        if (target != static_targets_.end() && target->second == root.object) continue;
      }
      if (place.kind == RootKind::kStack) {
        stream_.next_entry().u1(kNativeStackRoot).id(address).u4(0);
      } else if (place.kind == RootKind::kHandle || place.kind == RootKind::kPinnedHandle) {
        stream_.next_entry().u1(kGlobalRoot).id(address).id(0);
      } else {
        stream_.next_entry().u1(kUnknownRoot).id(address);
      }
    }
  }

  void on_object(const ObjectHead& head) override {
    write_object();
    object_ = object_ == kNoObject ? 0 : object_ + 1;
    if (object_ >= graph_.size() || head.class_id != graph_.objects[object_].class_id) {
      throw FormatError("the file changed while it was read");
    }
    head_ = head;
    contents_.clear();
  }
  void on_contents(uint64_t offset, Bytes bytes) override {
    contents_.resize(offset);
    contents_ += text_of(bytes);
  }
  void on_dump_end(const DumpEnd& /*end*/) override { write_object(); }

  void write_object() {
    if (object_ == kNoObject) return;
    const std::span<const Edge> edges = graph_.edges_of(object_);
    edges_.assign(edges.begin(), edges.end());
    std::sort(edges_.begin(), edges_.end(),
              [](Edge one, Edge other) { return one.quarter_offset < other.quarter_offset; });
    placed_.assign(edges_.size(), false);

    const HeapClass& layout = graph_.class_of(object_);
    const uint64_t data_bytes = head_.bytes - std::min<uint64_t>(head_.bytes, layout.fixed_bytes);
    if (layout.kind == ClassKind::kInstance) {
      write_instance();
    } else if (layout.kind == ClassKind::kString) {
      // The characters take the address at which Mono has the length, which no object can have.
      const uint64_t characters = head_.address + graph_.start.object_header_bytes();
      start_instance().id(class_id(head_.class_id)).u4(8).id(characters);
      // Mono ends the text with a zero.
      write_primitives(characters, FieldType::kChar, std::max<uint64_t>(data_bytes / 2, 1) - 1);
    } else if (head_.length > data_bytes / layout.element_bytes) {
      throw FormatError("an array's elements outgrow it");
    } else if (const std::optional<FieldType> type = classes_.all()[head_.class_id].primitive) {
      write_primitives(head_.address, *type, head_.length);
    } else {
      write_slots(head_.length * layout.element_bytes);
    }
    // Java has no field for a ConditionalWeakTable's value, which readers would drop as garbage.
    for (size_t i = 0; i < edges_.size(); ++i) {
      if (!placed_[i]) stream_.next_entry().u1(kUnknownRoot).id(graph_.addresses[edges_[i].target]);
    }
  }

  Fields& start_instance() {
    return stream_.next_entry().u1(kInstance).id(head_.address).u4(trace_of(object_));
  }

  Fields array_start(HeapTag tag, uint64_t id) const {
    return Fields().u1(tag).id(id).u4(trace_of(object_));
  }

  void write_instance() {
    const std::vector<JavaClass>& classes = classes_.all();
    Fields& entry = start_instance();
    entry.id(class_id(head_.class_id)).u4(classes[head_.class_id].field_bytes);
    for (std::optional<size_t> index = head_.class_id; index; index = classes[*index].parent) {
      for (const JavaField& field : classes[*index].fields) {
        const size_t bytes = java_type(field.type).bytes;
        entry.number(field.type == FieldType::kReference ? target_at(field.offset)
                                                         : number_at(field.offset, bytes),
                     bytes);
      }
    }
  }

  void write_primitives(uint64_t id, FieldType type, uint64_t length) {
    const size_t bytes = java_type(type).bytes;
    const uint64_t first = graph_.class_of(object_).fixed_bytes;
    stream_.write_array(array_start(kPrimitiveArray, id), Fields().u1(java_type(type).code), length,
                        bytes,
                        [&](uint64_t index) { return number_at(first + index * bytes, bytes); });
  }

  // An array of structs becomes an array of their words: the same size, with the same references.
  void write_slots(uint64_t data_bytes) {
    const uint64_t word = graph_.start.pointer_bytes;
    const uint64_t first = graph_.class_of(object_).fixed_bytes;
    stream_.write_array(array_start(kObjectArray, head_.address),
                        Fields().id(class_id(head_.class_id)), (data_bytes + word - 1) / word, 8,
                        [&](uint64_t index) { return target_at(first + index * word); });
  }

  uint64_t target_at(uint64_t offset) {
    const auto edge = std::partition_point(edges_.begin(), edges_.end(),
                                           [&](Edge one) { return one.offset() < offset; });
    if (edge == edges_.end() || edge->offset() != offset) return 0;
    placed_[edge - edges_.begin()] = true;
    return graph_.addresses[edge->target];
  }

  uint64_t number_at(uint64_t offset, size_t bytes) const {
    const uint64_t header_bytes = graph_.start.object_header_bytes();
    if (offset < header_bytes || offset - header_bytes + bytes > contents_.size()) return 0;
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; ++i) {
      const size_t place = offset - header_bytes + (graph_.start.big_endian ? i : bytes - 1 - i);
      value = value << 8 | static_cast<uint8_t>(contents_[place]);
    }
    return value;
  }

  const HeapGraph& graph_;
  Stream stream_;
  JavaClasses classes_;
  uint64_t first_class_id_ = kClassSpacing;
  std::unordered_map<const FieldDefinition*, ObjectId> static_targets_;

  // The object that is being read.
  ObjectId object_ = kNoObject;
  ObjectHead head_;
  std::string contents_;
  std::vector<Edge> edges_;
  std::vector<bool> placed_;
};

}  // namespace

std::vector<std::string> write_hprof(const std::string& path, std::optional<uint64_t> dump,
                                     Output& output, const ProgressCallback& report_progress) {
  const HeapGraph graph =
      load_heap(path, dump, portion_of(report_progress, 0, 0.3), Addresses::kKeep);
  require_layouts(graph, "an HPROF file");
  return HprofWriter(graph, output).write(portion_of(report_progress, 0.3, 1));
}

}  // namespace heapbuddy
