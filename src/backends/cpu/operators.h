/* The ways in which the CPU backend lowers operators; cpu.c says which serves which. */
#ifndef TW_BACKENDS_CPU_OPERATORS_H
#define TW_BACKENDS_CPU_OPERATORS_H

#include "backends/cpu/partition.h"

extern const tw_cpu_op tw_cpu_add_n;
extern const tw_cpu_op tw_cpu_arg_extreme;
extern const tw_cpu_op tw_cpu_argmax_pooling;
extern const tw_cpu_op tw_cpu_cast;
extern const tw_cpu_op tw_cpu_computed_weights;
extern const tw_cpu_op tw_cpu_convolution;
extern const tw_cpu_op tw_cpu_detection;
extern const tw_cpu_op tw_cpu_elementwise;
extern const tw_cpu_op tw_cpu_matmul;
extern const tw_cpu_op tw_cpu_pooling;
extern const tw_cpu_op tw_cpu_rearrange;
extern const tw_cpu_op tw_cpu_recurrent;
extern const tw_cpu_op tw_cpu_reduce;
extern const tw_cpu_op tw_cpu_reshape;
extern const tw_cpu_op tw_cpu_resize;
extern const tw_cpu_op tw_cpu_softmax;

#endif
