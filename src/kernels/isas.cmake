# Compiles the kernels for each instruction-set level of the target, and adds them to `objects`.
include(CheckCCompilerFlag)

file(GLOB bodies CONFIGURE_DEPENDS kernels/bodies/*.c)
set(tuned_bodies ${bodies})
list(FILTER tuned_bodies EXCLUDE REGEX "bodies/(map_plain|plain_)")
# These are scalar loops, which gcc would otherwise leave so at -O2, or wherever floats are compared.
file(GLOB scalar_bodies kernels/bodies/plain_*.c)
set_property(SOURCE ${scalar_bodies} PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> -fno-trapping-math
  "$<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0;-fno-peel-loops>")
set(dot_bodies kernels/bodies/depthwise.c kernels/bodies/depthwise_wide.c
  kernels/bodies/gemm_i4.c kernels/bodies/gemm.c)
set(built_isas 0)

# An instruction set that only refines another brings that one along.
string(REPLACE "." "" wanted_isas "${TWITE_ISAS}")
foreach(pair avxvnni:avx2 avx512vbmi:avx512 i8mm:dotprod dotprod:neon)
  string(REPLACE ":" ";" pair ${pair})
  list(POP_FRONT pair refinement)
  if(refinement IN_LIST wanted_isas)
    list(APPEND wanted_isas ${pair})
  endif()
endforeach()

# Further arguments are the level's compiler flags.
macro(add_kernel_isa level header level_sources)
  list(APPEND known_isas ${level})
  if(NOT TWITE_ISAS OR "${level}" IN_LIST wanted_isas)
    compile_kernel_isa(${level} ${header} "${level_sources}" ${ARGN})
  endif()
endmacro()

macro(compile_kernel_isa level header level_sources)
  add_library(twite_${level} OBJECT ${level_sources})
  target_include_directories(twite_${level} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(twite_${level} PRIVATE
    TW_ISA_NAME=${level} TW_ISA_HEADER="kernels/${header}")
  target_compile_options(twite_${level} PRIVATE ${ARGN} ${kernel_options})
  list(APPEND objects $<TARGET_OBJECTS:twite_${level}>)
  string(TOUPPER ${level} isa)
  set_property(SOURCE kernels/kernels.c APPEND PROPERTY COMPILE_DEFINITIONS TW_HAS_${isa})
  string(APPEND built_isas "|1<<TW_ISA_${isa}")
endmacro()

# For an instruction set that borrows the plain bodies of `lender`, if that is built.
macro(choose_bodies lender)
  set(own_bodies ${bodies})
  if(TARGET twite_${lender})
    set(own_bodies ${tuned_bodies})
  endif()
endmacro()

# The kernels are unrolled by hand, so for the fallbacks -O3 would mostly lengthen the build.
set(fallback $<$<CONFIG:Release>:-O2>)
if(architecture STREQUAL arm AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  # 32-bit NEON flushes denormals, as runs do anyway, but for that gcc counts it as unsafe. The later
  # flags take back all else that the first allows.
  list(APPEND fallback -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math
    -fsigned-zeros -ftrapping-math -fno-schedule-insns)
endif()
# A WebAssembly host either has SIMD or refuses the whole module, so it never needs the fallback.
if(NOT architecture STREQUAL wasm)
  add_kernel_isa(c c/vector.h "${bodies}" ${fallback})
endif()

if(architecture STREQUAL x86_64)
  set(avx2 -mavx2 -mfma -mf16c)
  # On Windows gcc cannot align the stack for wide vectors, but assumes that it has.
  if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    list(APPEND avx2 -Wa,-muse-unaligned-vector-move)
  endif()
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  if(ZIG) # Its default processor turns 512-bit registers off, whatever the flags above say.
    list(APPEND avx512 -mcpu=x86_64_v4)
  endif()
  # Otherwise gcc spills a depthwise kernel's sums where there are only 16 registers, and moves the
  # totals of reductions and pools between registers in every turn.
  set_property(SOURCE kernels/bodies/depthwise.c kernels/bodies/pooling.c kernels/bodies/reduce.c
    PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
  # Two threads of a core take turns to fetch instructions, so a gemm's loop is a fifth slower if
  # it straddles one more cache line, or if gcc moves a sum between registers, as it does on AVX2.
  check_c_compiler_flag(-falign-loops=64 TWITE_ALIGNS_LOOPS)
  set(is_avx2 $<STREQUAL:$<TARGET_PROPERTY:NAME>,twite_avx2>)
  set_property(SOURCE kernels/bodies/gemm.c PROPERTY COMPILE_OPTIONS
    $<$<BOOL:${TWITE_ALIGNS_LOOPS}>:-falign-loops=64>
    $<$<AND:$<C_COMPILER_ID:GNU>,${is_avx2}>:-fno-tree-coalesce-vars>)
  # Otherwise gcc spills the sums of the 4-bit tiles on AVX-512.
  set(is_avx512 $<STREQUAL:$<TARGET_PROPERTY:NAME>,twite_avx512>)
  set_property(SOURCE kernels/bodies/gemm_i4.c PROPERTY COMPILE_OPTIONS
    $<$<AND:$<C_COMPILER_ID:GNU>,${is_avx512}>:-fno-tree-coalesce-vars>)
  # A function's long chain of instructions fills the processor's queue, unless several interleave.
  set_property(SOURCE kernels/bodies/map_float.c kernels/bodies/softmax.c PROPERTY COMPILE_OPTIONS
    "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
  choose_bodies(c)
  add_kernel_isa(sse41 x86/sse41.h "${own_bodies}" -msse4.1 ${fallback})
  add_kernel_isa(avx2 x86/avx2.h "${bodies}" ${avx2})
  check_c_compiler_flag(-mavxvnni TWITE_COMPILES_AVXVNNI)
  if(TWITE_COMPILES_AVXVNNI)
    add_kernel_isa(avxvnni x86/avxvnni.h "${dot_bodies}" ${avx2} -mavxvnni)
  endif()
  choose_bodies(avx2)
  add_kernel_isa(avx512 x86/avx512.h "${own_bodies}" ${avx512})
  add_kernel_isa(avx512vbmi x86/avx512.h kernels/x86/avx512vbmi.c ${avx512} -mavx512vbmi)
elseif(architecture STREQUAL aarch64)
  # gcc's first scheduling pass lengthens lifetimes, and tiles have no register to spare.
  set(neon $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
  set(dotprod -march=armv8.2-a+dotprod+fp16)
  set(i8mm ${dotprod}+i8mm)
  if(ZIG) # It has its own names for processors and their features.
    set(dotprod -mcpu=generic+v8_2a+dotprod+fullfp16)
    set(i8mm ${dotprod}+i8mm)
  endif()
  add_kernel_isa(neon arm/neon.h "${bodies}" ${neon})
  add_kernel_isa(dotprod arm/dotprod.h "${dot_bodies};kernels/arm/float16.c" ${neon} ${dotprod})
  check_c_compiler_flag(${i8mm} TWITE_COMPILES_I8MM)
  if(TWITE_COMPILES_I8MM)
    add_kernel_isa(i8mm arm/i8mm.h kernels/bodies/gemm.c ${neon} ${i8mm})
  endif()
elseif(architecture STREQUAL arm)
  # Raspberry Pi OS builds for ARMv6 by default, and Debian without NEON, so only the kernels get it.
  set(neon -march=armv7-a -mfpu=neon)
  check_c_compiler_flag("-march=armv7-a -mfpu=neon" TWITE_COMPILES_NEON)
  if(TWITE_COMPILES_NEON)
    add_kernel_isa(neon arm/armv7.h "${bodies}" ${neon} ${fallback})
  endif()
elseif(architecture STREQUAL wasm)
  add_kernel_isa(simd128 wasm/simd128.h "${bodies}")
endif()

list(REMOVE_ITEM wanted_isas ${known_isas})
if(wanted_isas)
  message(FATAL_ERROR "TWITE_ISAS names ${wanted_isas}, but this compiler has only ${known_isas}")
endif()

set_property(SOURCE base/cpu.c APPEND PROPERTY COMPILE_DEFINITIONS "TW_BUILT_ISAS=(${built_isas})")
