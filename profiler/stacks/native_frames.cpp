#include "profiler/stacks/native_frames.h"

#include <array>
#include <cstring>
#include <string_view>

// libgcc's search of the loaded objects, which has no installed header.
struct EhFrameBases {
  void* text;
  void* data;
  void* function;
};
extern "C" const uint8_t* _Unwind_Find_FDE(void* address, EhFrameBases* bases);

namespace heapbuddy {
namespace {

// DWARF's operations in expressions.
constexpr uint8_t kRegisterPlus = 0x70;  // with the register's number added
constexpr uint8_t kDereference = 0x06;

// The tables come from the linker, and the process's own exception handling trusts them too.
class Cursor {
 public:
  // An entry is a 32-bit length and that many bytes.
  explicit Cursor(const uint8_t* entry) : next_(entry) {
    const auto length = fixed<uint32_t>();
    end_ = next_ + length;
  }

  Cursor(const uint8_t* start, size_t bytes) : next_(start), end_(start + bytes) {}

  bool at_end() const { return next_ >= end_; }
  const uint8_t* position() const { return next_; }
  void skip(size_t bytes) { next_ += bytes; }

  template <class T>
  T fixed() {
    T value;
    std::memcpy(&value, next_, sizeof(T));
    next_ += sizeof(T);
    return value;
  }

  uint64_t unsigned_leb() { return leb(false); }
  int64_t signed_leb() { return static_cast<int64_t>(leb(true)); }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63;) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if (byte < 0x80) return is_signed && (byte & 0x40) != 0 ? value | UINT64_MAX << shift : value;
    }
    return value;
  }

  const uint8_t* next_;
  const uint8_t* end_ = nullptr;
};

// Passes over an expression. N if it is the address fp + N or, with `is_loaded`, the word there.
std::optional<int64_t> offset_from_fp(Cursor& in, uint8_t fp, bool is_loaded) {
  const size_t bytes = in.unsigned_leb();
  Cursor expression(in.position(), bytes);
  in.skip(bytes);
  if (bytes < 2 || expression.fixed<uint8_t>() != kRegisterPlus + fp) return std::nullopt;
  const int64_t offset = expression.signed_leb();
  if (is_loaded && (expression.at_end() || expression.fixed<uint8_t>() != kDereference)) {
    return std::nullopt;
  }
  return expression.at_end() ? std::optional(offset) : std::nullopt;
}

size_t pointer_bytes(uint8_t encoding) {
  const unsigned format = encoding & 7;
  return format == 2 ? 2 : format == 3 ? 4 : 8;
}

// Runs call frame instructions as far as one address, following only the CFA, fp and the return
// address. Whatever a FrameLayout cannot express makes the row unusable.
class FrameProgram {
 public:
  FrameProgram(DwarfRegisters registers, uintptr_t start, uintptr_t target, uint64_t code_factor,
               int64_t data_factor)
      : registers_(registers),
        location_(start),
        target_(target),
        code_factor_(code_factor),
        data_factor_(data_factor) {}

  void run(Cursor& instructions) {
    while (!instructions.at_end() && location_ <= target_ && is_understood_) step(instructions);
  }

  std::optional<FrameLayout> layout() const {
    if (!is_understood_) return std::nullopt;
    if (row_.is_outermost) return FrameLayout{.is_outermost = true};
    if (row_.cfa_register == kStoredNearFp) return realigned_layout();
    // The top is counted from the CFA here, and so is not positive.
    const int64_t top = row_.return_address_offset + 8;
    const int64_t fp_below_top = row_.fp_offset != 0 ? top - row_.fp_offset : 0;
    if ((row_.cfa_register != registers_.fp && row_.cfa_register != registers_.sp) || top > 0 ||
        row_.cfa_offset > UINT32_MAX || row_.cfa_offset + top <= 0 ||
        (row_.fp_offset != 0 && fp_below_top <= 0) ||
        (row_.cfa_offset | top | fp_below_top) % 8 != 0) {
      return std::nullopt;
    }
    return FrameLayout{.is_from_fp = row_.cfa_register == registers_.fp,
                       .words_to_top = static_cast<uint32_t>((row_.cfa_offset + top) / 8),
                       .fp_words_below_top = static_cast<uint32_t>(fp_below_top / 8),
                       .words_above_top = static_cast<uint32_t>(-top / 8)};
  }

 private:
  static constexpr int64_t kElsewhere = 1;  // in another register, or at a computed place
  static constexpr int64_t kWhereFpPoints = 2;
  static constexpr uint64_t kStoredNearFp = UINT64_MAX;  // in the place of the CFA's register

  struct Row {
    uint64_t cfa_register = 0;
    int64_t cfa_offset = 0;
    int64_t fp_offset = 0;  // from the CFA; 0 if it was not saved
    int64_t return_address_offset = 0;
    bool is_outermost = false;
  };

  std::optional<FrameLayout> realigned_layout() const {
    if (row_.cfa_offset >= 0 || row_.cfa_offset % 8 != 0 || row_.cfa_offset < INT32_MIN ||
        row_.fp_offset != kWhereFpPoints || row_.return_address_offset != -8) {
      return std::nullopt;
    }
    return FrameLayout{.is_from_fp = true,
                       .words_to_top = static_cast<uint32_t>(-row_.cfa_offset / 8),
                       .is_realigned = true};
  }

  void place(uint64_t saved_register, int64_t offset) {
    if (saved_register == registers_.fp) row_.fp_offset = offset;
    if (saved_register == registers_.return_address) row_.return_address_offset = offset;
  }

  void step(Cursor& in) {
    const auto opcode = in.fixed<uint8_t>();
    const unsigned operand = opcode & 0x3f;
    const auto factored = [&](auto offset) { return static_cast<int64_t>(offset) * data_factor_; };
    switch (opcode >> 6) {
      case 1: location_ += operand * code_factor_; return;
      case 2: return place(operand, factored(in.unsigned_leb()));
      case 3: return place(operand, 0);  // restore
      default: break;
    }
    switch (opcode) {
      case 0x00: return;  // nop
      case 0x02: location_ += in.fixed<uint8_t>() * code_factor_; return;
      case 0x03: location_ += in.fixed<uint16_t>() * code_factor_; return;
      case 0x04: location_ += in.fixed<uint32_t>() * code_factor_; return;
      case 0x0a: return remember_row();
      case 0x0b: return restore_row();
      case 0x0e: row_.cfa_offset = static_cast<int64_t>(in.unsigned_leb()); return;
      case 0x0f:  // def_cfa_expression
        row_.cfa_register = kStoredNearFp;
        row_.cfa_offset = offset_from_fp(in, registers_.fp, true).value_or(0);
        return;
      case 0x13: row_.cfa_offset = factored(in.signed_leb()); return;
      case 0x2d: return;  // AARCH64_negate_ra_state; a walk strips every return address
      case 0x2e: in.unsigned_leb(); return;  // GNU_args_size
      default: return step_on_register(opcode, in);
    }
  }

  void step_on_register(uint8_t opcode, Cursor& in) {
    const uint64_t subject = in.unsigned_leb();
    switch (opcode) {
      case 0x05: return place(subject, static_cast<int64_t>(in.unsigned_leb()) * data_factor_);
      case 0x06:                            // restore_extended
      case 0x08: return place(subject, 0);  // same_value
      case 0x07:                            // undefined
        row_.is_outermost |= subject == registers_.return_address;
        return place(subject, kElsewhere);
      case 0x09:  // register
        in.unsigned_leb();
        return place(subject, kElsewhere);
      case 0x0c: row_.cfa_offset = static_cast<int64_t>(in.unsigned_leb()); [[fallthrough]];
      case 0x0d: row_.cfa_register = subject; return;
      case 0x10:  // expression
        return place(subject,
                     offset_from_fp(in, registers_.fp, false) == 0 ? kWhereFpPoints : kElsewhere);
      case 0x16:  // val_expression
        in.skip(in.unsigned_leb());
        return place(subject, kElsewhere);
      case 0x11: return place(subject, in.signed_leb() * data_factor_);
      default: is_understood_ = false;
    }
  }

  void remember_row() {
    is_understood_ = remembered_count_ < remembered_.size();
    if (is_understood_) remembered_[remembered_count_++] = row_;
  }

  void restore_row() {
    is_understood_ = remembered_count_ > 0;
    if (is_understood_) row_ = remembered_[--remembered_count_];
  }

  DwarfRegisters registers_;
  uintptr_t location_;
  uintptr_t target_;
  uint64_t code_factor_;
  int64_t data_factor_;
  Row row_;
  std::array<Row, 8> remembered_;  // not on the heap, as this runs inside malloc
  size_t remembered_count_ = 0;
  bool is_understood_ = true;
};

std::optional<FrameLayout> layout_from_entry(DwarfRegisters registers, const uint8_t* entry,
                                             uintptr_t start, uintptr_t target) {
  Cursor function(entry);
  const uint8_t* const link = function.position();
  Cursor common(link - function.fixed<uint32_t>());
  common.skip(sizeof(uint32_t));
  if (common.fixed<uint8_t>() != 1) return std::nullopt;
  const std::string_view augmentation = reinterpret_cast<const char*>(common.position());
  if (!augmentation.starts_with('z') ||
      augmentation.find_first_not_of("zPLRBG") != std::string_view::npos) {
    return std::nullopt;
  }
  common.skip(augmentation.size() + 1);
  const uint64_t code_factor = common.unsigned_leb();
  FrameProgram program(registers, start, target, code_factor, common.signed_leb());
  common.skip(1);  // the return address's column

  common.unsigned_leb();  // the length of what follows, one item for each letter but B and G
  uint8_t address_encoding = 0;
  for (const char letter : augmentation.substr(1)) {
    if (letter == 'B' || letter == 'G') continue;
    const auto encoding = common.fixed<uint8_t>();
    if (letter == 'P') common.skip(pointer_bytes(encoding));
    if (letter == 'R') address_encoding = encoding;
  }
  function.skip(2 * pointer_bytes(address_encoding));
  function.skip(function.unsigned_leb());
  program.run(common);
  program.run(function);
  return program.layout();
}

}  // namespace

NativeFrame describe_native_frame(DwarfRegisters registers, uintptr_t return_address) {
  // A call may be its function's last instruction, so ask about a byte inside it.
  const uintptr_t call = return_address - 1;
  EhFrameBases bases{};
  const uint8_t* const entry = _Unwind_Find_FDE(reinterpret_cast<void*>(call), &bases);
  if (entry == nullptr) return {};
  return {true,
          layout_from_entry(registers, entry, reinterpret_cast<uintptr_t>(bases.function), call)};
}

}  // namespace heapbuddy
