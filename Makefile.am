# Each folder lists its own files in its local.am.

AM_CPPFLAGS = $(MONO_CFLAGS) $(GLIB_CFLAGS) $(FMT_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS)
AM_CXXFLAGS = -std=c++20 -Wall -Wextra $(WERROR) -pthread -fPIC -fvisibility=hidden \
  -ffunction-sections -fdata-sections
EXTRA_DIST = LICENSE NEWS README.md dev .ci/run .clang-format .clang-tidy examples/Shop.cs \
  examples/BudgetTests.cs examples/alerts.yml examples/shop.service examples/shop-metrics.service \
  build-aux/check_layers.py build-aux/run_tidy.py build-aux/unity.py build-aux/lint-web.sh \
  build-aux/precompiled.h build-aux/package.sh build-aux/portable.sh build-aux/old_glibc.h \
  build-aux/packages.sh debian/changelog debian/control debian/copyright debian/docs \
  debian/install debian/rules debian/source/format
CLEANFILES = examples/Shop.exe examples/Shop.exe.mdb
noinst_LIBRARIES =

uninstall-hook:
	test ! -d '$(DESTDIR)$(pkglibdir)' || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(pkglibdir)'
	if test -z '$(DESTDIR)' && test -w /etc/ld.so.cache; then PATH="$$PATH:/sbin" ldconfig; fi

SUFFIXES = .cs .exe
compile_cs = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(MCS) -debug -unsafe -warn:4 -warnaserror -out:$@
.cs.exe:
	$(compile_cs) $<

include libheapbuddy/local.am
include profiler/local.am
include managed/local.am
include analyzer/local.am
include tests/local.am
include docs/local.am
