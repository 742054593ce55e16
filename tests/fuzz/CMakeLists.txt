# To fuzz for longer: BUILD/tests/fuzz/fuzz_NAME NEW_DIRECTORY tests/fuzz/seeds/NAME -max_total_time=600

# add_fuzzer(NAME RUNS [OPTION...]): the runs take about five seconds under AddressSanitizer.
function(add_fuzzer name runs)
    set(target fuzz_${name})
    add_executable(${target} ${target}.c)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${target} PRIVATE test-support)

    # Given as files, since libFuzzer writes its finds into a directory that it is given.
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    list(JOIN seeds "," seeds)
    add_test(NAME ${target} COMMAND ${target} -seed_inputs=${seeds} -seed=1 -runs=${runs} -max_len=4096
        -rss_limit_mb=1024 -malloc_limit_mb=64 -timeout=20 -verbosity=0 -print_final_stats=1 ${ARGN})
    set_tests_properties(${target} PROPERTIES LABELS fuzz TIMEOUT 300 ENVIRONMENT "${TEST_ENVIRONMENT}")
endfunction()

add_fuzzer(age 1500)
add_fuzzer(archive 30000)
add_fuzzer(binlog_values 30000)
add_fuzzer(binlog 20000 -malloc_limit_mb=256) # At its highest level, zstd has a window of 128 MB.
add_fuzzer(compression 3500)
add_fuzzer(definition 10000)
add_fuzzer(foreign_rows 10000)
add_fuzzer(option_file 3000)
add_fuzzer(parquet 3000)
add_fuzzer(rows 10000)
add_fuzzer(script 5000)
add_fuzzer(selection 10000)
add_fuzzer(stored_values 50000)
add_fuzzer(tar 20000)
