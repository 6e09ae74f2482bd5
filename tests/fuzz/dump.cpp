#include "libheapbuddy/heap/dump_files.h"
#include "libheapbuddy/heap/dump_header.h"
#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heapbuddy;
  std::vector<uint8_t> bytes(data, data + size);
  if (size >= DumpHeader::kBytes) {
    store_little_endian(&bytes[DumpHeader::kChecksumOffset],
                        checksum(Bytes(bytes).first(DumpHeader::kChecksumOffset)));
    fuzz::repair_records(bytes, DumpHeader::kBytes);
  }
  fuzz::save_input(bytes);
  if (!fuzz::is_accepted([] { load_heap(fuzz::kInput); })) return 0;
  fuzz::run_commands({
      "retained input",
      "retained input --by site",
      "retained input --by object",
      "retained input --by tree",
      "why input System.String",
      "diff input input",
      "export input --format hprof",
  });
  return 0;
}
