# Compiles the kernels for each instruction-set level of the target, and adds them to `objects`.
include(CheckCCompilerFlag)

file(GLOB bodies CONFIGURE_DEPENDS kernels/bodies/*.c)
set(tuned_bodies ${bodies})
list(FILTER tuned_bodies EXCLUDE REGEX "bodies/(map_plain|plain_)")
# These are scalar loops, which gcc would otherwise leave so at -O2, or wherever floats are compared.
file(GLOB scalar_bodies kernels/bodies/plain_*.c)
set_property(SOURCE ${scalar_bodies} PROPERTY COMPILE_OPTIONS -fno-trapping-math
  "$<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0;-fno-peel-loops>")
set(dot_bodies kernels/bodies/depthwise.c kernels/bodies/gemm_i4.c kernels/bodies/gemm.c)
set(built_isas 0)

# Further arguments are the level's compiler flags.
macro(add_kernel_isa level header level_sources)
  add_library(twite_${level} OBJECT ${level_sources})
  target_include_directories(twite_${level} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(twite_${level} PRIVATE
    TW_ISA_NAME=${level} TW_ISA_HEADER="kernels/${header}")
  target_compile_options(twite_${level} PRIVATE ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:twite_${level}>)
  string(TOUPPER ${level} isa)
  set_property(SOURCE kernels/kernels.c APPEND PROPERTY COMPILE_DEFINITIONS TW_HAS_${isa})
  string(APPEND built_isas "|1<<TW_ISA_${isa}")
endmacro()

# The kernels are unrolled by hand, so for the fallbacks -O3 would mostly lengthen the build.
set(fallback $<$<CONFIG:Release>:-O2>)
add_kernel_isa(c c/vector.h "${bodies}" ${fallback})

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  # Otherwise gcc spills a depthwise kernel's sums where there are only 16 registers.
  set_property(SOURCE kernels/bodies/depthwise.c PROPERTY
    COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
  # Two threads of a core take turns to fetch instructions, so a gemm's loop is a fifth slower if
  # it straddles one more cache line, or if gcc moves a sum between registers, as it does on AVX2.
  check_c_compiler_flag(-falign-loops=64 TWITE_ALIGNS_LOOPS)
  set(is_avx2 $<STREQUAL:$<TARGET_PROPERTY:NAME>,twite_avx2>)
  set_property(SOURCE kernels/bodies/gemm.c PROPERTY COMPILE_OPTIONS
    $<$<BOOL:${TWITE_ALIGNS_LOOPS}>:-falign-loops=64>
    $<$<AND:$<C_COMPILER_ID:GNU>,${is_avx2}>:-fno-tree-coalesce-vars>)
  add_kernel_isa(sse41 x86/sse41.h "${tuned_bodies}" -msse4.1 ${fallback})
  add_kernel_isa(avx2 x86/avx2.h "${bodies}" ${avx2})
  check_c_compiler_flag(-mavxvnni TWITE_COMPILES_AVXVNNI)
  if(TWITE_COMPILES_AVXVNNI)
    add_kernel_isa(avxvnni x86/avxvnni.h "${dot_bodies}" ${avx2} -mavxvnni)
  endif()
  add_kernel_isa(avx512 x86/avx512.h "${tuned_bodies}" ${avx512})
  add_kernel_isa(avx512vbmi x86/avx512.h kernels/x86/avx512vbmi.c ${avx512} -mavx512vbmi)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  # gcc's first scheduling pass lengthens lifetimes, and tiles have no register to spare.
  set(neon $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
  set(dotprod -march=armv8.2-a+dotprod+fp16)
  add_kernel_isa(neon arm/neon.h "${bodies}" ${neon})
  add_kernel_isa(dotprod arm/dotprod.h "${dot_bodies};kernels/arm/float16.c" ${neon} ${dotprod})
  check_c_compiler_flag(${dotprod}+i8mm TWITE_COMPILES_I8MM)
  if(TWITE_COMPILES_I8MM)
    add_kernel_isa(i8mm arm/i8mm.h kernels/bodies/gemm.c ${neon} ${dotprod}+i8mm)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # 32-bit NEON flushes denormals, as runs do anyway, but for that gcc counts it as unsafe. The later
  # flags take back all else that the first allows.
  target_compile_options(twite_c PRIVATE -funsafe-math-optimizations -fno-associative-math
    -fno-reciprocal-math -fsigned-zeros -ftrapping-math -fno-schedule-insns)
endif()

set_property(SOURCE base/cpu.c APPEND PROPERTY COMPILE_DEFINITIONS "TW_BUILT_ISAS=(${built_isas})")
