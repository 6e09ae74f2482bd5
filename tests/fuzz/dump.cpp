#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/dump_records.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/model/dump_files.h"
#include "tests/fuzz/harness.h"

namespace heapbuddy {
namespace {

// The last record states its own offset, which a mutation before it may have changed.
void repair_end(std::vector<uint8_t>& bytes, size_t offset) {
  fuzz::is_accepted([&] {
    Decoder record(Bytes(bytes).subspan(offset));
    if (record.take(kRecordPrefixBytes)[0] != static_cast<uint8_t>(DumpEnd::kTag)) return;
    auto end = record.read<DumpEnd>();
    end.offset = offset;
    ByteBuffer repaired;
    write_record(repaired, end);
    bytes.resize(offset);
    bytes.insert(bytes.end(), repaired.begin(), repaired.end());
  });
}

}  // namespace
}  // namespace heapbuddy

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heapbuddy;
  std::vector<uint8_t> bytes(data, data + size);
  if (size >= DumpHeader::kBytes) {
    store_little_endian(&bytes[DumpHeader::kChecksumOffset],
                        checksum(Bytes(bytes).first(DumpHeader::kChecksumOffset)));
    repair_end(bytes, fuzz::repair_records(bytes, DumpHeader::kBytes));
  }
  fuzz::save_input(bytes);
  if (!fuzz::is_accepted([] { load_heap(fuzz::kInput); })) return 0;
  fuzz::run_commands({
      "retained input",
      "retained input --by site",
      "retained input --by object",
      "retained input --by tree",
      "why input System.String",
      "inspect input e",
      "waste input",
      "diff input input",
      "export input --format hprof",
  });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return heapbuddy::fuzz::mutate_records(data, size, max_size, seed, heapbuddy::DumpHeader::kBytes);
}
