# The compile server. Only it links libevent and OpenSSL.

find_package(OpenSSL 3 REQUIRED)
foreach(part core extra openssl pthreads)
  find_library(EVENT_${part}_LIBRARY event_${part} REQUIRED)
  list(APPEND event_libraries ${EVENT_${part}_LIBRARY})
endforeach()

file(GLOB server_sources CONFIGURE_DEPENDS src/server/*.c)
add_library(server STATIC ${server_sources})
target_link_libraries(server PUBLIC platform_commands ${event_libraries} OpenSSL::SSL)

add_executable(apolune-jitserver src/cmd/apolune_jitserver.c)
apolune_embed_code(apolune-jitserver)
target_link_libraries(apolune-jitserver PRIVATE server)

add_executable(session_allocators EXCLUDE_FROM_ALL bench/session_allocators.c)
target_link_libraries(session_allocators PRIVATE server)
