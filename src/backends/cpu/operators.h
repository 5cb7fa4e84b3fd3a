/* The ways in which the CPU backend lowers operators; cpu.c says which serves which. */
#ifndef TW_BACKENDS_CPU_OPERATORS_H
#define TW_BACKENDS_CPU_OPERATORS_H

#include "backends/cpu/partition.h"

extern const tw_cpu_op tw_cpu_convolution;
extern const tw_cpu_op tw_cpu_elementwise;
extern const tw_cpu_op tw_cpu_matmul;
extern const tw_cpu_op tw_cpu_reshape;

#endif
