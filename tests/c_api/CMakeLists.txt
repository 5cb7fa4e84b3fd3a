# These see only libtensorflowlite_c and its headers, as a client does.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(models ${CMAKE_CURRENT_BINARY_DIR}/models)
add_custom_command(
  OUTPUT ${models}/written
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
          ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_models.py ${models}
  COMMAND ${CMAKE_COMMAND} -E touch ${models}/written
  DEPENDS write_models.py ../support/builder.py ../support/graphs.py)
add_custom_target(c_api_models DEPENDS ${models}/written)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE test_ test_c_api_ name ${name})
  add_executable(${name} ${source})
  target_compile_definitions(${name} PRIVATE MODELS="${models}/")
  target_link_libraries(${name} PRIVATE twite::tflite_c ${CMOCKA_LIBRARY} Threads::Threads)
  add_dependencies(${name} c_api_models)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
