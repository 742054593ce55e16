cmake_minimum_required(VERSION 3.18)
project(myhaul VERSION 0.1.0 LANGUAGES C)

set(MYHAUL_CLIENT auto CACHE STRING "Client library: mariadb, mysql, or auto for the first one found")
set(MYHAUL_CLIENT_PREFIX "" CACHE PATH "Where the client library is installed, if not in the system's paths")
set(MYHAUL_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")
option(MYHAUL_WERROR "Make compiler warnings errors" OFF)
option(MYHAUL_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(BUILD_TESTING "Build the unit tests" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 MYHAUL_VERSION="${PROJECT_VERSION}"
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
if(MYHAUL_WERROR)
    add_compile_options(-Werror)
endif()
if(MYHAUL_SANITIZE)
    add_compile_options(-fsanitize=${MYHAUL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${MYHAUL_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET
    glib-2.0>=2.68 gio-2.0 libzstd zlib libpcre2-8 libcrypto libxxhash>=0.8 jansson libcurl>=7.68)
include(cmake/Client.cmake)

file(GLOB_RECURSE LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM LIBRARY_SOURCES ${CLI_SOURCES})
add_library(myhaul-core STATIC ${LIBRARY_SOURCES})
target_include_directories(myhaul-core PUBLIC include src)
target_link_libraries(myhaul-core PUBLIC PkgConfig::DEPS Threads::Threads m PRIVATE myhaul-client)

# All of the command line but main(), so that tests can link it.
list(FILTER CLI_SOURCES EXCLUDE REGEX "/main\\.c$")
add_library(myhaul-cli STATIC ${CLI_SOURCES})
target_link_libraries(myhaul-cli PUBLIC myhaul-core)

add_executable(myhaul src/cli/main.c)
target_link_libraries(myhaul PRIVATE myhaul-cli)
# Each row passes through these files, so they are optimized as one. The tests link their plain code, which is quicker.
string(TOUPPER ${CMAKE_BUILD_TYPE} build_type)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}}" MATCHES "-O[23]")
    file(GLOB ROW_SOURCES CONFIGURE_DEPENDS src/base/bytes.c src/innodb/*.c src/rows/*.c src/rows/parquet/*.c src/server/rows/row_*.c
        src/sql/json_text.c)
    set_source_files_properties(${ROW_SOURCES} PROPERTIES COMPILE_OPTIONS "-O3;-flto;-ffat-lto-objects")
    target_link_options(myhaul-core INTERFACE $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,myhaul>,-flto=auto,-fno-lto>)
endif()
foreach(name mydumper myloader)
    file(CREATE_LINK myhaul ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()
include(cmake/Install.cmake)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
