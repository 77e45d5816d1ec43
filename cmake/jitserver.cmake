# The compile server. Only it links libevent and OpenSSL.

find_package(OpenSSL 3 REQUIRED)
set(event_libraries "")
foreach(part core extra openssl pthreads)
  find_library(EVENT_${part}_LIBRARY event_${part} REQUIRED)
  list(APPEND event_libraries ${EVENT_${part}_LIBRARY})
endforeach()

file(GLOB server_sources CONFIGURE_DEPENDS src/server/*.c)
add_library(server${suffix} STATIC ${server_sources})
target_link_libraries(server${suffix} PUBLIC
  apolune_internals${suffix} platform_commands ${event_libraries} OpenSSL::SSL)

add_executable(apolune-jitserver${suffix} src/cmd/apolune_jitserver.c)
apolune_embed_code(apolune-jitserver${suffix})
target_link_libraries(apolune-jitserver${suffix} PRIVATE server${suffix})

add_executable(session_allocators${suffix} EXCLUDE_FROM_ALL bench/session_allocators.c)
target_link_libraries(session_allocators${suffix} PRIVATE server${suffix})
