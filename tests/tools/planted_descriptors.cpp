// The part of libplanted whose descriptors are known. Descriptors.cs calls it.

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#define EXPORTED extern "C" [[gnu::visibility("default")]]

namespace {

constexpr const char* kPath = "/dev/null";

// Keeps the compiler from warning of an unused result, or making a tail call.
template <class Opened>
Opened kept(Opened opened) {
  asm volatile("" : : "r"(opened) : "memory");
  return opened;
}

bool keeps_errno() {
  if (open("/no/such/file", O_RDONLY) != -1 || errno != ENOENT) return false;
  std::array<char, 8> text{};
  FILE* const in_memory = fmemopen(text.data(), text.size(), "r");
  errno = EDOM;
  close(open(kPath, O_RDONLY));
  fclose(in_memory);
  return errno == EDOM;
}

bool passes_on_mode() {
  const int file = openat(AT_FDCWD, "private", O_CREAT | O_WRONLY, 0500);
  struct stat status {};
  fstat(file, &status);
  close(file);
  return (status.st_mode & 0777) == 0500;
}

bool can_be_cancelled() {
  if (mkfifo("never-written", 0600) != 0) return false;
  pthread_t thread{};
  pthread_create(
      &thread, nullptr,
      [](void*) -> void* {
        kept(open("never-written", O_RDONLY));
        return nullptr;
      },
      nullptr);
  pthread_cancel(thread);
  void* result = nullptr;
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED;
}

// The child shares its parent's memory, but has descriptors of its own.
void close_in_child(int descriptor) {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t child = vfork();
  if (child == 0) {
    close(descriptor);
    kept(dup2(0, 700));
    _exit(0);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  waitpid(child, nullptr, 0);
}

void open_in_handler() {
  struct sigaction action {};
  action.sa_handler = [](int) { close(open(kPath, O_RDONLY)); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
}

}  // namespace

// Opens 17, and leaves 14 open.
EXPORTED void plant_descriptors() {
  const int file = open(kPath, O_RDONLY);
  kept(fopen(kPath, "r"));
  kept(opendir("."));
  kept(socket(AF_UNIX, SOCK_STREAM, 0));
  std::array<int, 2> ends{};
  kept(pipe(ends.data()));
  kept(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
  kept(eventfd(0, 0));
  kept(epoll_create1(0));
  kept(inotify_init1(0));
  kept(openat(AT_FDCWD, kPath, O_PATH));
  kept(fcntl(file, F_DUPFD_CLOEXEC, 0));
  kept(fcntl(file, F_GETFL));
  kept(dup2(file, file));
  kept(dup2(file, dup(file)));
  fclose(fopen(kPath, "r"));
  kept(closedir(opendir(".")));
}

// Opens 12, and leaves 1 open.
EXPORTED void close_descriptors_unseen() {
  syscall(SYS_close, open(kPath, O_RDONLY));
  const int file = open(kPath, O_RDONLY);
  for (int number = 800; number < 810; ++number) kept(dup2(file, number));
  for (int number = 800; number < 810; ++number) syscall(SYS_close, number);
}

// Leaves 1 open. Returns 0, or the number of the check that failed.
EXPORTED int check_descriptor_behaviour() {
  close_in_child(open(kPath, O_RDONLY));
  open_in_handler();
  return !keeps_errno() ? 1 : !passes_on_mode() ? 2 : !can_be_cancelled() ? 3 : 0;
}
