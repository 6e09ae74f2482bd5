#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/header.h"
#include "tests/fuzz/harness.h"

// Logs of versions 7 and 8, plain and compressed.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heapbuddy;
  std::vector<uint8_t> bytes(data, data + size);
  if (size >= kHeaderBytes && identify(bytes)) {
    store_little_endian(&bytes[kHeaderBytes - sizeof(uint64_t)], uint64_t{size});  // committed
    uint8_t* const header_checksum = &bytes[kIdentityBytes];
    store_little_endian(header_checksum, uint32_t{0});
    store_little_endian(header_checksum, checksum(Bytes(bytes).first(kHeaderBytes)));
    fuzz::repair_records(bytes, kHeaderBytes);
  }
  fuzz::save_input(bytes);
  fuzz::run_log_commands();
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return heapbuddy::fuzz::mutate_records(data, size, max_size, seed, heapbuddy::kHeaderBytes);
}
