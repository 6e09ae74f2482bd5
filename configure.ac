AC_INIT([heap-buddy], [1.0.0])
AC_CONFIG_SRCDIR([analyzer/main.cpp])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CXX
AC_PROG_RANLIB
: ${AR_FLAGS=cr} ${ARFLAGS=cr}
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_LANG([C++])

AC_MSG_CHECKING([whether $CXX compiles C++20])
user_CXXFLAGS=$CXXFLAGS
CXXFLAGS="$CXXFLAGS -std=c++20"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <span>
#include <concepts>]], [[std::span<int> none; return static_cast<int>(none.size());]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([a C++20 compiler is missing (Debian: g++ 12 or later)])])
CXXFLAGS=$user_CXXFLAGS

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing (Debian: pkg-config)])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing (Debian: pkg-config)])])

dnl HB_LIBRARY(PREFIX, PKG-CONFIG NAME, DEBIAN PACKAGE, LIST): adds to the list if it is missing.
AC_DEFUN([HB_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [$4="$$4
  $2 (Debian: $3)"])])

HB_LIBRARY([MONO], [mono-2 >= 6.0], [libmono-2.0-dev], [missing])
HB_LIBRARY([GLIB], [glib-2.0 >= 2.60], [libglib2.0-dev], [missing])
HB_LIBRARY([FMT], [fmt >= 8], [libfmt-dev], [missing])
HB_LIBRARY([ZLIB], [zlib], [zlib1g-dev], [missing])
HB_LIBRARY([ZSTD], [libzstd], [libzstd-dev], [missing])
AC_CHECK_HEADER([protozero/version.hpp], [], [missing="$missing
  protozero (Debian: libprotozero-dev)"])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these dependencies are missing:$missing])])

dnl Without these the product builds, and `make check` fails naming them.
HB_LIBRARY([GTEST], [gtest], [libgtest-dev], [missing_for_tests])
HB_LIBRARY([JSON], [nlohmann_json], [nlohmann-json3-dev], [missing_for_tests])
AC_CHECK_PROG([MCS], [mcs], [mcs])
AS_IF([test -z "$MCS"], [missing_for_tests="$missing_for_tests mcs (Debian: mono-devel)"])
AM_CONDITIONAL([HAS_MCS], [test -n "$MCS"])
AS_IF([test -z "$MCS"], [AC_MSG_WARN([HeapBuddy.dll and heap-buddy attach need mcs (Debian: mono-mcs)])])
AC_SUBST([MISSING_FOR_TESTS], [`echo $missing_for_tests`])
AM_CONDITIONAL([CAN_TEST], [test -z "$missing_for_tests"])
AS_IF([test -n "$missing_for_tests"], [AC_MSG_WARN([make check also needs:$missing_for_tests])])

AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])
AM_CONDITIONAL([INSTALLS_MANUAL], [test "$cross_compiling" != yes || test -d "$srcdir/prebuilt"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
