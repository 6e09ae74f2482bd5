#pragma once

#include <functional>
#include <string>
#include <vector>

#include "libheapbuddy/format/change_total.h"
#include "libheapbuddy/format/classic_format.h"
#include "libheapbuddy/format/record_sink.h"

namespace heapbuddy {

// Turns version 7 records into a classic log of dialect 6u, and its table of types. It allocates,
// so it must not run while the world is stopped. Throws FormatError for an undefined id.
class Version6Writer : public RecordSink {
 public:
  using Warn = std::function<void(const std::string& text)>;

  // Both files must be empty, and stay open while this lives. The header comes from here too.
  Version6Writer(int log_descriptor, int types_descriptor, Warn warn);

  // Writes the records so far, and then the header that counts them. Returns 0 or an errno value;
  // after the first failure nothing more is written.
  int flush();

  bool has_ended() const { return has_ended_; }

  void on_process(const Process& process) override;
  void on_type(const TypeDefinition& type) override;
  void on_method(const MethodDefinition& method) override;
  void on_frame(const FrameDefinition& frame) override;
  void on_stack(const StackDefinition& stack) override;
  void on_context(const ContextDefinition& context) override;
  void on_changes(const Changes& changes) override;
  void on_change(const ContextChange& change) override;
  void on_collection(const Collection& collection) override;
  void on_resize(const Resize& resize) override;
  void on_progress(const Progress& progress) override { usage_ = progress.usage; }
  // Any ending writes the final collection; only a shutdown adds the end tag and the clean byte.
  void on_end(const End& end) override;

 private:
  struct Context {
    Accountant accountant;
    TypeId type = 0;
    bool is_listed = false;
  };

  uint32_t define_method(std::string_view name);
  void write_collection(int32_t number, const Collection& collection);
  void write_type_table(uint64_t unix_us);
  void refresh_counts();
  void write_header();
  template <class Narrow>
  Narrow saturated(uint64_t value);

  int log_descriptor_;
  int types_descriptor_;
  Warn warn_;
  int error_ = 0;
  bool has_saturated_ = false;
  ByteBuffer log_;
  ByteBuffer type_tables_;

  classic::Totals totals_;
  bool has_ended_ = false;
  bool clean_exit_ = false;
  bool header_is_stale_ = false;
  uint64_t collection_count_ = 0;
  uint64_t resize_count_ = 0;
  uint32_t method_count_ = 0;

  // The file's ids count from 1: they stand for pointers.
  std::vector<std::string> type_names_;
  std::vector<uint32_t> id_of_method_;
  std::vector<uint32_t> id_of_frame_;  // of its method
  std::array<uint32_t, kFirstStack> id_of_root_{};
  std::vector<StackDefinition> stacks_{kFirstStack};
  std::vector<Context> contexts_;
  // What the next collection lists: the contexts that changed, or had objects left.
  std::vector<ContextId> listed_;

  Process process_;
  Usage usage_;
  ChangeTotal change_total_;
  uint64_t changes_epoch_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace heapbuddy
