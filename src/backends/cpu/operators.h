/* The ways in which the CPU backend lowers nodes; cpu.c says which serves which. */
#ifndef TW_BACKENDS_CPU_OPERATORS_H
#define TW_BACKENDS_CPU_OPERATORS_H

#include "backends/cpu/partition.h"

/* Operators that run as calls. */
extern const tw_cpu_op tw_cpu_add_n;
extern const tw_cpu_op tw_cpu_arg_extreme;
extern const tw_cpu_op tw_cpu_argmax_pooling;
extern const tw_cpu_op tw_cpu_cumsum;
extern const tw_cpu_op tw_cpu_detection;
extern const tw_cpu_op tw_cpu_embedding;
extern const tw_cpu_op tw_cpu_gather;
extern const tw_cpu_op tw_cpu_l2_normalization;
extern const tw_cpu_op tw_cpu_pooling;
extern const tw_cpu_op tw_cpu_recurrent;
extern const tw_cpu_op tw_cpu_reduce;
extern const tw_cpu_op tw_cpu_resize;
extern const tw_cpu_op tw_cpu_segments;
extern const tw_cpu_op tw_cpu_softmax;

/* Operators that become nodes of other kinds. */
extern const tw_cpu_op tw_cpu_computed_weights;
extern const tw_cpu_op tw_cpu_convolution;
extern const tw_cpu_op tw_cpu_matmul;

/* Those kinds. Each lowering is for a node that suits it, and sets the error on failure. */
bool tw_attention_suits(const tw_plan_node *node);
bool tw_convolution_suits(const tw_partition *partition, const tw_plan_node *node);
bool tw_matmul_suits(const tw_plan_node *node);

bool tw_lower_attention(tw_partition *partition, const tw_plan_node *node);
bool tw_lower_convolution(tw_partition *partition, const tw_plan_node *node);
bool tw_lower_group(tw_partition *partition, const tw_plan_node *node);
bool tw_lower_matmul(tw_partition *partition, const tw_plan_node *node);
bool tw_lower_norm(tw_partition *partition, const tw_plan_node *node);
bool tw_lower_update(tw_partition *partition, const tw_plan_node *node);

#endif
