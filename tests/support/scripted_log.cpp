#include "tests/support/scripted_log.h"

#include "tests/support/files.h"

namespace heapbuddy::test {

ScriptedLog::ScriptedLog(const Process& process) {
  header_.sampling = process.sampling.word;
  header_.pid = process.pid;
  add(process);
  add(FileDefinition{"App.cs"});
}

Process ScriptedLog::usual_process() {
  return {1234, 1'700'000'000'000'000, "mono app.exe", "6.8.0", "sgen", "", 0, 64, 0};
}

ContextId ScriptedLog::context(const std::string& type, const std::vector<std::string>& methods) {
  const auto [named_type, is_new_type] = types_.emplace(type, types_.size());
  if (is_new_type) add(TypeDefinition{type});
  StackId stack = kEmptyStack;
  for (auto method = methods.rbegin(); method != methods.rend(); ++method) {
    const auto [named_frame, is_new_frame] = frames_.emplace(*method, frames_.size());
    const FrameId frame = named_frame->second;
    if (is_new_frame) {
      const bool is_framework = method->starts_with("System.");
      add(MethodDefinition{*method, is_framework ? "mscorlib" : "App"});
      add(is_framework ? FrameDefinition{frame} : FrameDefinition{frame, kFirstFile, frame + 1});
    }
    const auto [callee, is_new_stack] =
        stacks_.emplace(std::pair(stack, frame), kFirstStack + stacks_.size());
    if (is_new_stack) add(StackDefinition{stack, frame});
    stack = callee->second;
  }
  add(ContextDefinition{named_type->second, stack});
  context_types_.push_back(named_type->second);
  return context_types_.size() - 1;
}

void ScriptedLog::allocate(ContextId context, uint64_t objects, uint64_t bytes_each) {
  pending_[context].allocate(objects, objects * bytes_each, next_.number);
  next_.after.allocated_objects += objects;
  next_.after.allocated_bytes += objects * bytes_each;
}

void ScriptedLog::release(ContextId context, uint64_t objects, uint64_t bytes_each,
                          uint64_t birth) {
  pending_[context].release(objects, objects * bytes_each, birth, next_.number);
  next_.freed_objects += objects;
  next_.freed_bytes += objects * bytes_each;
}

void ScriptedLog::collect(CollectionKind kind) {
  write_changes(true);
  {
    RecordWriter table(records_, Tag::kTypeTable);
    for (const auto& [type, row] : type_table_) table.add(row);
  }
  next_.kind = kind;
  next_.time_us += 1'000'000;
  next_.pause_ns = 1'000'000;
  add(next_);
  ++next_.number;
  next_.freed_objects = next_.freed_bytes = 0;
}

void ScriptedLog::finish(const std::string& path) {
  write_changes(false);
  add(End{next_.time_us + 1000, Ending::kShutdown});
  header_.clean_exit = true;
  abandon(path);
}

void ScriptedLog::abandon(const std::string& path) {
  write_changes(false);
  header_.gcs = next_.number;
  header_.types = types_.size();
  header_.methods = frames_.size();
  header_.contexts = context_types_.size();
  header_.allocated_objects = next_.after.allocated_objects;
  header_.allocated_bytes = next_.after.allocated_bytes;
  header_.live_objects = next_.after.live_objects;
  header_.live_bytes = next_.after.live_bytes;
  header_.committed_bytes = kHeaderBytes + records_.size();
  write_file(path, std::string(text_of(encode_header(header_))).append(text_of(records_.view())));
}

void ScriptedLog::write_changes(bool collected) {
  if (pending_.empty()) return;
  RecordWriter changes(records_, Tag::kChanges);
  changes.add(Changes{next_.number, collected});
  for (const auto& [context, accountant] : pending_) {
    const Counters difference = accountant.at(next_.number);
    changes.add(ContextChange{context, difference});
    TypeTableRow& row = type_table_[context_types_[context]];
    row.type = context_types_[context];
    row.live_objects += difference.live_objects;
    row.live_bytes += difference.live_bytes;
    next_.after.live_objects += difference.live_objects;
    next_.after.live_bytes += difference.live_bytes;
  }
  pending_.clear();
  next_.after.heap_bytes = std::max(next_.after.heap_bytes, next_.after.live_bytes * 2);
  next_.after.rss_bytes = next_.after.heap_bytes + (uint64_t{10} << 20);
}

}  // namespace heapbuddy::test
