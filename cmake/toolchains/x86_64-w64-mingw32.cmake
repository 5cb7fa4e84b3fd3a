# 64-bit Windows, with Debian's gcc-mingw-w64-x86-64-win32. Add -DCMAKE_C_COMPILER=clang for clang,
# which takes the headers and libraries of the same package.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
endif()
set(CMAKE_C_COMPILER_TARGET x86_64-w64-mingw32)
if(CMAKE_C_COMPILER MATCHES clang)
  # Debian gives the folder of libgcc a suffix that keeps clang from finding it.
  execute_process(COMMAND x86_64-w64-mingw32-gcc -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
  get_filename_component(libgcc_folder "${libgcc}" DIRECTORY)
  foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT -L${libgcc_folder})
  endforeach()
endif()
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
