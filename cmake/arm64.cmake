# Cross-compiles with Debian's toolchain; the tests run under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

# CMAKE_PREFIX_PATH is where other arm64 packages have been unpacked.
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${CMAKE_PREFIX_PATH}/include/aarch64-linux-gnu)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu
    -E LD_LIBRARY_PATH=${CMAKE_PREFIX_PATH}/lib/aarch64-linux-gnu)
