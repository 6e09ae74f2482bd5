#include "profiler/native/descriptor_hooks.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>

#include "profiler/native/originals.h"

// Many of these functions are cancellation points. A cancelled thread unwinds through its hook, so
// no hook has anything to destroy or catch.
namespace heapbuddy {
namespace {

using originals::call;
using originals::hook;
using originals::Name;
using originals::original;

ResourceRecorder* recorder = nullptr;

// Each of these is negative where there is no descriptor.
int number_of(int descriptor) { return descriptor; }
int number_of(DIR* folder) { return folder != nullptr ? dirfd(folder) : -1; }
int number_of(FILE* stream) {
  // A stream in memory has none, which fileno() reports in errno.
  const int error = errno;
  const int number = stream != nullptr ? fileno(stream) : -1;
  errno = error;
  return number;
}

// Inlined, so that the stack starts at the hook's caller.
template <class Opened>
[[gnu::always_inline]] inline Opened recorded(Opened opened) {
  recorder->add_descriptor(number_of(opened), HookFrame::current());
  return opened;
}

template <Name kName, class Opened, class... Arguments>
Opened on_opening(Arguments... arguments) {
  return recorded(call<kName, Opened>(arguments...));
}

// A descriptor leaves the table before it is closed, as another thread may get its number at once.
// Linux frees the number even if closing fails.
template <Name kName, class Opened>
int on_closing(Opened opened) {
  recorder->remove_descriptor(number_of(opened));
  return call<kName, int>(opened);
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

// `Place` is a path, or a folder's descriptor and a path.
template <Name kName, class... Place>
int on_open(Place... place, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return recorded(
      reinterpret_cast<int (*)(Place..., int, ...)>(original<kName>)(place..., flags, mode));
}

// As in libc, the argument is taken as a word whatever the command.
template <Name kName>
int on_fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  const int result =
      reinterpret_cast<int (*)(int, int, ...)>(original<kName>)(descriptor, command, argument);
  return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? recorded(result) : result;
}

int on_dup2(int from, int to) {
  const int result = call<"dup2", int>(from, to);
  return from != to ? recorded(result) : result;
}

// It opens nothing if it is given a descriptor to change.
int on_signalfd(int descriptor, const sigset_t* signals, int flags) {
  const int result = call<"signalfd", int>(descriptor, signals, flags);
  return descriptor == -1 ? recorded(result) : result;
}

[[gnu::always_inline]] inline int recorded_pair(int result, const int* ends) {
  if (result == 0) {
    recorded(ends[0]);
    recorded(ends[1]);
  }
  asm volatile("");  // rules out a tail call
  return result;
}

template <Name kName, class... Rest>
int on_pipe(int* ends, Rest... rest) {
  return recorded_pair(call<kName, int>(ends, rest...), ends);
}

int on_socketpair(int domain, int type, int protocol, int* ends) {
  return recorded_pair(call<"socketpair", int>(domain, type, protocol, ends), ends);
}

constexpr Hook::Group kGroup = Hook::Group::kDescriptor;
using Text = const char*;

template <Name kName, class Opened, class... Arguments>
Hook opening() {
  return hook<kName>(kGroup, &on_opening<kName, Opened, Arguments...>);
}

template <Name kName, class... Place>
Hook opening_with_mode() {
  int (*const replacement)(Place..., int, ...) = &on_open<kName, Place...>;
  return hook<kName>(kGroup, replacement);
}

template <Name kName, class Opened>
Hook closing() {
  return hook<kName>(kGroup, &on_closing<kName, Opened>);
}

}  // namespace

// close_range() and closefrom() need no hook: DescriptorTable finds what they have closed.
std::vector<Hook> prepare_descriptor_hooks(ResourceRecorder& given) {
  recorder = &given;
  return {
      opening_with_mode<"open", Text>(), opening_with_mode<"open64", Text>(),
      opening_with_mode<"openat", int, Text>(), opening_with_mode<"openat64", int, Text>(),
      opening<"creat", int, Text, mode_t>(), opening<"creat64", int, Text, mode_t>(),
      opening<"shm_open", int, Text, int, mode_t>(), opening<"memfd_create", int, Text, unsigned>(),
      opening<"posix_openpt", int, int>(), closing<"close", int>(),

      // What _FORTIFY_SOURCE makes of a call without a mode
      opening<"__open_2", int, Text, int>(), opening<"__open64_2", int, Text, int>(),
      opening<"__openat_2", int, int, Text, int>(), opening<"__openat64_2", int, int, Text, int>(),

      // Temporary files
      opening<"mkstemp", int, char*>(), opening<"mkstemp64", int, char*>(),
      opening<"mkstemps", int, char*, int>(), opening<"mkstemps64", int, char*, int>(),
      opening<"mkostemp", int, char*, int>(), opening<"mkostemp64", int, char*, int>(),
      opening<"mkostemps", int, char*, int, int>(), opening<"mkostemps64", int, char*, int, int>(),

      // Streams and folders, whose descriptors libc opens and closes without its imports
      opening<"fopen", FILE*, Text, Text>(), opening<"fopen64", FILE*, Text, Text>(),
      opening<"tmpfile", FILE*>(), opening<"tmpfile64", FILE*>(),
      opening<"popen", FILE*, Text, Text>(), opening<"opendir", DIR*, Text>(),
      closing<"fclose", FILE*>(), closing<"pclose", FILE*>(), closing<"closedir", DIR*>(),

      // Sockets and pipes
      opening<"socket", int, int, int, int>(), opening<"accept", int, int, sockaddr*, socklen_t*>(),
      opening<"accept4", int, int, sockaddr*, socklen_t*, int>(),
      hook<"socketpair">(kGroup, on_socketpair), hook<"pipe">(kGroup, &on_pipe<"pipe">),
      hook<"pipe2">(kGroup, &on_pipe<"pipe2", int>),

      // Copies
      opening<"dup", int, int>(), hook<"dup2">(kGroup, on_dup2),
      opening<"dup3", int, int, int, int>(), hook<"fcntl">(kGroup, &on_fcntl<"fcntl">),
      hook<"fcntl64">(kGroup, &on_fcntl<"fcntl64">),

      // Sources of events
      opening<"epoll_create", int, int>(), opening<"epoll_create1", int, int>(),
      opening<"eventfd", int, unsigned, int>(), opening<"timerfd_create", int, int, int>(),
      opening<"inotify_init", int>(), opening<"inotify_init1", int, int>(),
      hook<"signalfd">(kGroup, on_signalfd)};
}

}  // namespace heapbuddy
