# These see only libtensorflow-lite and its headers, as a client does. They share the models of the
# C library's tests.
set(models ${PROJECT_BINARY_DIR}/tests/c_api/models)
add_compile_options(-O0)

file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE test_ test_cpp_ name ${name})
  add_executable(${name} ${source})
  target_compile_definitions(${name} PRIVATE MODELS="${models}/")
  target_link_libraries(${name} PRIVATE tensorflow-lite ${CMOCKA_LIBRARY} Threads::Threads)
  add_dependencies(${name} c_api_models)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# test_cpp_library.py runs this. It is C++11, as many programs for TensorFlow Lite are.
add_executable(cpp_describe describe.cpp)
target_link_libraries(cpp_describe PRIVATE tensorflow-lite)
set_target_properties(cpp_describe PROPERTIES CXX_STANDARD 11)
