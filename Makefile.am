# Settings and rules. Each feature lists its own files in build-aux/*.am.

AM_CPPFLAGS = $(MONO_CFLAGS) $(GLIB_CFLAGS) $(FMT_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS)
AM_CXXFLAGS = -std=c++20 -Wall -Wextra $(WERROR) -pthread -fPIC -fvisibility=hidden \
  -ffunction-sections -fdata-sections
EXTRA_DIST = LICENSE README.md dev .ci/run .clang-format .clang-tidy \
  build-aux/configure build-aux/precompiled.h \
  examples/Shop.cs docs/architecture.md docs/find-a-leak.md docs/limits.md docs/performance.md \
  docs/recording.md docs/reports.md
CLEANFILES = examples/Shop.exe examples/Shop.exe.mdb

# libheapbuddy is internal, and comes in two halves. The module links only the first, which needs
# nothing but zlib's checksum.
noinst_LIBRARIES = libheapbuddy-writing.a libheapbuddy-reading.a
libheapbuddy_writing_a_SOURCES =
libheapbuddy_reading_a_SOURCES =
libheapbuddy = libheapbuddy-reading.a libheapbuddy-writing.a $(GLIB_LIBS) $(FMT_LIBS) \
  $(ZLIB_LIBS) $(ZSTD_LIBS)

bin_PROGRAMS = heap-buddy
heap_buddy_SOURCES =
heap_buddy_LDADD = $(libheapbuddy)
heap_buddy_DEPENDENCIES = libheapbuddy-reading.a libheapbuddy-writing.a

# The module is linked as a program with -shared, since libtool cannot link libstdc++ statically.
# With its own hidden copy it loads into any Mono, whatever C++ runtime that was built with. It does
# not link libmono, which would load a second runtime. Symbols are bound at load, as the dynamic
# linker may lock, and a pause must not.
noinst_LIBRARIES += libprofiler.a
libprofiler_a_SOURCES =
moduledir = $(libdir)
module_PROGRAMS = libmono-profiler-heap-buddy.so
libmono_profiler_heap_buddy_so_SOURCES = profiler/entry.cpp
libmono_profiler_heap_buddy_so_LDADD = libprofiler.a libheapbuddy-writing.a $(ZLIB_LIBS)
libmono_profiler_heap_buddy_so_DEPENDENCIES = libprofiler.a libheapbuddy-writing.a
libmono_profiler_heap_buddy_so_LDFLAGS = -shared -static-libstdc++ -static-libgcc \
  -Wl,-z,now,-z,nodelete,--gc-sections,--version-script=$(srcdir)/profiler/exports.map
EXTRA_DIST += profiler/exports.map

# `heap-buddy run` puts this folder, which holds only a link to the module, on the library path.
# The loader finds the module in libdir by its cache; only root can refresh that.
install-data-hook:
	$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
	ln -sf ../$(module_PROGRAMS) '$(DESTDIR)$(pkglibdir)/'
	if test -z '$(DESTDIR)' && test -w /etc/ld.so.cache; then PATH="$$PATH:/sbin" ldconfig; fi
uninstall-local:
	rm -f '$(DESTDIR)$(pkglibdir)/$(module_PROGRAMS)'

analyzer/launch/module_search.$(OBJEXT): install_paths.h
install_paths.h: Makefile
	$(AM_V_GEN)echo 'constexpr const char* kModuleFolder = "$(pkglibdir)";' >$@

man1_MANS = heap-buddy.1
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/heap-buddy
heap-buddy.1: heap-buddy$(EXEEXT)
	$(AM_V_GEN)./heap-buddy --print-man-page >$@
completion/heap-buddy: heap-buddy$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ./heap-buddy --print-bash-completion >$@
CLEANFILES += install_paths.h $(man1_MANS) $(completion_DATA)

# Tests
check_LIBRARIES = libtestsupport.a
check_PROGRAMS = unit-tests end-to-end-tests
TESTS = unit-tests end-to-end-tests

test_cppflags = $(AM_CPPFLAGS) $(GTEST_CFLAGS) $(JSON_CFLAGS) \
  -DSOURCE_DIR='"$(abs_srcdir)"' -DBUILD_DIR='"$(abs_builddir)"'
test_libraries = libtestsupport.a $(libheapbuddy) $(GTEST_LIBS)
libtestsupport_a_SOURCES =
libtestsupport_a_CPPFLAGS = $(test_cppflags)
unit_tests_SOURCES =
unit_tests_LDADD = libprofiler.a $(test_libraries)
unit_tests_DEPENDENCIES = $(check_LIBRARIES) $(noinst_LIBRARIES)
end_to_end_tests_SOURCES =
end_to_end_tests_LDADD = $(test_libraries)
end_to_end_tests_DEPENDENCIES = $(check_LIBRARIES) $(noinst_LIBRARIES)

check_PROGRAMS += embedding-host altered-mono.so full-disk.so misbehaving.so pause-watch.so
altered_mono_so_SOURCES = tests/tools/altered_mono.cpp
altered_mono_so_LDFLAGS = -shared
misbehaving_so_SOURCES = tests/tools/misbehaving.cpp
misbehaving_so_LDFLAGS = -shared
pause_watch_so_SOURCES = tests/tools/pause_watch.cpp
pause_watch_so_LDFLAGS = -shared
embedding_host_SOURCES = tests/tools/embedding_host.cpp
embedding_host_LDADD = $(MONO_LIBS)
full_disk_so_SOURCES = tests/tools/full_disk.cpp
full_disk_so_LDFLAGS = -shared
EXTRA_PROGRAMS = libmono-profiler-probe.so
libmono_profiler_probe_so_SOURCES = tests/bench/probe.cpp
libmono_profiler_probe_so_LDFLAGS = -shared

# The part of unit-tests that is worth building again for TSan.
EXTRA_PROGRAMS += lock-free-tests
lock_free_tests_SOURCES = tests/unit/lock_free_test.cpp tests/support/main.cpp \
  profiler/accounting/allocation_queue.cpp profiler/accounting/catalog.cpp \
  profiler/support/shared_map.cpp profiler/symbols/call_paths.cpp profiler/symbols/name_table.cpp \
  libheapbuddy/log/header.cpp
lock_free_tests_LDADD = $(GTEST_LIBS) $(ZLIB_LIBS)
CLEANFILES += $(EXTRA_PROGRAMS)
EXTRA_DIST += tests/bench/bench.py tests/bench/measure.py tests/bench/soak.py
EXTRA_DIST += tests/tools/AddPortablePdb.cs

csharp_programs =
check_DATA = $(csharp_programs:.cs=.exe)
EXTRA_DIST += $(csharp_programs)
CLEANFILES += $(csharp_programs:.cs=.exe) $(csharp_programs:.cs=.exe.mdb)
SUFFIXES = .cs .exe
.cs.exe:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(MCS) -debug -unsafe -warn:4 -warnaserror -out:$@ $<

include build-aux/core.am
include build-aux/timeline.am
include build-aux/dumps.am
include build-aux/views.am
include build-aux/exchange.am

if !CAN_TEST
$(libtestsupport_a_OBJECTS) $(unit_tests_OBJECTS) $(end_to_end_tests_OBJECTS) $(check_DATA): lacking
lacking:
	@echo 'The tests also need: $(MISSING_FOR_TESTS)' >&2; exit 1
endif

# Everything that the tests need, without running them.
.PHONY: test-programs
test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS) $(check_DATA)
