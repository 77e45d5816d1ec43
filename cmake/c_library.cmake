# Which C library this build is for. The compiler's headers tell, so a native build needs no option.

# A folder with one of these names, or a test with it in its name, is built only for that library.
set(apolune_c_libraries glibc musl)

# musl defines no macro of its own.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ limits.h APOLUNE_HAS_GLIBC)
if(APOLUNE_HAS_GLIBC)
  set(APOLUNE_C_LIBRARY glibc)
else()
  set(APOLUNE_C_LIBRARY musl)
endif()

# The last two are empty in musl, and in glibc since 2.34.
set(apolune_system_libraries m dl pthread)
