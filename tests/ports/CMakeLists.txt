# The C tests on any system. Those that fork, or that replace the allocator, need Linux and are left
# out. The interpreter needs NumPy and ai-edge-litert; choose another with -DPython3_EXECUTABLE.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(tests ${PROJECT_SOURCE_DIR}/tests)

# Further arguments are the folder's test files.
function(add_port_tests folder library)
  set(models ${CMAKE_CURRENT_BINARY_DIR}/${folder}_models)
  add_custom_command(
    OUTPUT ${models}/written
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${tests}
            ${Python3_EXECUTABLE} -B ${tests}/${folder}/write_models.py ${models}
    COMMAND ${CMAKE_COMMAND} -E touch ${models}/written
    DEPENDS ${tests}/${folder}/write_models.py)
  add_custom_target(port_${folder}_models DEPENDS ${models}/written)
  foreach(file ${ARGN})
    set(name port_${folder}_${file})
    add_executable(${name} ${tests}/${folder}/test_${file}.c)
    # Windows finds a DLL beside the program.
    set_property(TARGET ${name} PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_include_directories(${name} PRIVATE include ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${name} PRIVATE MODELS="${models}/")
    target_compile_options(${name} PRIVATE -O0)
    target_link_libraries(${name} PRIVATE ${library} pthread m)
    add_dependencies(${name} port_${folder}_models)
    add_test(NAME ${name} COMMAND ${name})
    set_property(TEST ${name} PROPERTY TIMEOUT 120)
  endforeach()
endfunction()

add_port_tests(c twite_static
  arena budget buffers custom_operators files misuse model pool_races runner threads)
add_port_tests(c_api twite::tflite_c interpreter operators registrations signatures strings)
