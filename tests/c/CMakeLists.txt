find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY)
  message(FATAL_ERROR "The C tests need cmocka (Debian: libcmocka-dev)")
endif()

# The interpreter needs NumPy and ai-edge-litert; choose another with -DPython3_EXECUTABLE.
set(models ${CMAKE_CURRENT_BINARY_DIR}/models)
add_custom_command(
  OUTPUT ${models}/written
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
          ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_models.py ${models}
  COMMAND ${CMAKE_COMMAND} -E touch ${models}/written
  DEPENDS write_models.py ../support/builder.py ../support/graphs.py)
add_custom_target(test_models ALL DEPENDS ${models}/written)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE MODELS="${models}/")
  target_link_libraries(${name} PRIVATE twite_static)
  target_link_libraries(${name} PRIVATE ${CMOCKA_LIBRARY} Threads::Threads m)
  add_dependencies(${name} test_models)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

foreach(name test_endurance test_failures)
  target_sources(${name} PRIVATE allocations.c)
  foreach(function malloc calloc posix_memalign free mmap mmap64 munmap pthread_create)
    target_link_options(${name} PRIVATE LINKER:--wrap=${function})
  endforeach()
endforeach()

file(GLOB kernel_checks CONFIGURE_DEPENDS kernels/*.c)
target_sources(test_kernels PRIVATE ${kernel_checks})
# The checks view one buffer as several types.
target_compile_options(test_kernels PRIVATE -fno-strict-aliasing $<$<CONFIG:Release>:-O1>
  ${sanitized_loops})
