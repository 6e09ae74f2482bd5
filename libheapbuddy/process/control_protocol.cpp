#include "libheapbuddy/process/control_protocol.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

namespace heapbuddy {
namespace {

// A packet's bytes, with room for one descriptor.
struct Message {
  explicit Message(std::string& text) : bytes{text.data(), text.size()} {
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

void send_packet(const File& connection, std::string_view word, std::string_view rest, int file) {
  std::string packet = std::string(word).append(rest);
  Message message(packet);
  cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof(file));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &file, sizeof(file));
  if (file < 0) message.header.msg_controllen = 0;
  sendmsg(connection.descriptor(), &message.header, MSG_NOSIGNAL);
}

std::string receive_packet(const File& connection, File* file) {
  constexpr size_t kMaxPacketBytes = 16384;
  std::string packet(kMaxPacketBytes, '\0');
  Message message(packet);
  ssize_t size = recvmsg(connection.descriptor(), &message.header, MSG_CMSG_CLOEXEC);
  // A peer that hangs up without reading is reported once, ahead of what it sent.
  if (size < 0 && errno == ECONNRESET) {
    size = recvmsg(connection.descriptor(), &message.header, MSG_CMSG_CLOEXEC);
  }
  if (size < 0) return "";
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
      rights != nullptr && rights->cmsg_type == SCM_RIGHTS &&
      rights->cmsg_len == CMSG_LEN(sizeof(int))) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof(descriptor));
    File received(descriptor);
    if (file != nullptr) *file = away_from_standard_streams(std::move(received));
  }
  packet.resize(size);
  return packet;
}

}  // namespace heapbuddy
