# A user's project. It takes twite from SOURCES if that is set, and otherwise from an installation.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C)

if(SOURCES)
  add_compile_options(-ffast-math) # which twite must undo for itself
  add_subdirectory(${SOURCES} twite)
else()
  find_package(twite 0.1 REQUIRED ${COMPONENTS})
endif()

add_executable(with_shared classify.c)
target_link_libraries(with_shared PRIVATE twite::twite)
add_executable(with_static classify.c)
target_link_libraries(with_static PRIVATE twite::twite_static)
if(TARGET twite::tflite_c)
  add_executable(with_tflite classify_tflite.c)
  target_link_libraries(with_tflite PRIVATE twite::tflite_c)
endif()
