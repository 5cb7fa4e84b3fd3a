# libFuzzer programs. They are guided by coverage if the library is built as make/fuzz.mk does.
add_compile_options(-fno-sanitize-coverage=inline-8bit-counters,pc-table)

add_library(fuzz_drive STATIC drive.c)
target_include_directories(fuzz_drive PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_drive PUBLIC twite_static m)

function(add_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_drive)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

add_fuzzer(attributes)
add_fuzzer(bytes)
add_fuzzer(bundles)
add_fuzzer(graphs agreement.c draft.c numbers.c mutate.c mutate_tensor.c mutate_node.c)
if(TWITE_CLI)
  add_fuzzer(readers)
  target_link_libraries(fuzz_readers PRIVATE twite_command_parts)
  target_compile_definitions(fuzz_readers PRIVATE ASSETS="${PROJECT_BINARY_DIR}/seeds/assets/")
endif()
