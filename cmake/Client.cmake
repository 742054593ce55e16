# Defines myhaul-client: MariaDB Connector/C or libmysqlclient.
add_library(myhaul-client INTERFACE)

if(MYHAUL_CLIENT STREQUAL "mariadb")
    set(client_names mariadb)
elseif(MYHAUL_CLIENT STREQUAL "mysql")
    set(client_names mysqlclient)
elseif(MYHAUL_CLIENT STREQUAL "auto")
    set(client_names mariadb mysqlclient)
else()
    message(FATAL_ERROR "MYHAUL_CLIENT must be mariadb, mysql or auto")
endif()

if(MYHAUL_CLIENT_PREFIX)
    # Not through pkg-config: such a prefix holds its own copies of our other dependencies.
    find_path(CLIENT_INCLUDE mysql.h PATHS ${MYHAUL_CLIENT_PREFIX}/include PATH_SUFFIXES mysql mariadb
        NO_DEFAULT_PATH REQUIRED)
    find_library(CLIENT_LIBRARY NAMES ${client_names} PATHS ${MYHAUL_CLIENT_PREFIX}/lib PATH_SUFFIXES mariadb
        NO_DEFAULT_PATH REQUIRED)
    target_include_directories(myhaul-client SYSTEM INTERFACE ${CLIENT_INCLUDE})
    target_link_libraries(myhaul-client INTERFACE ${CLIENT_LIBRARY})
    # At run time its copies hide the system's, and its libssl works only with the libcrypto beside it.
    get_target_property(libraries PkgConfig::DEPS INTERFACE_LINK_LIBRARIES)
    foreach(name crypto z zstd)
        find_library(CLIENT_${name} NAMES ${name} lib${name}.so.1 PATHS ${MYHAUL_CLIENT_PREFIX}/lib NO_DEFAULT_PATH)
        if(CLIENT_${name})
            list(TRANSFORM libraries REPLACE ".*/lib${name}\\.[^/]*$" ${CLIENT_${name}})
        endif()
    endforeach()
    set_target_properties(PkgConfig::DEPS PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
else()
    list(TRANSFORM client_names REPLACE "^mariadb$" "libmariadb")
    pkg_search_module(CLIENT REQUIRED IMPORTED_TARGET ${client_names})
    target_link_libraries(myhaul-client INTERFACE PkgConfig::CLIENT)
endif()
