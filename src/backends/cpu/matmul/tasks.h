/* Cuts the result of one GEMM into tasks, each a block of rows by a chunk of the panels. */
#ifndef TW_BACKENDS_CPU_TASKS_H
#define TW_BACKENDS_CPU_TASKS_H

#include "backends/cpu/partition.h"

typedef struct tw_gemm_tasks {
  size_t rows, columns, panel_width;
  size_t block_rows, chunks, count;
  bool parallel;
} tw_gemm_tasks;

/* The part of the result that one task computes. */
typedef struct tw_gemm_task {
  size_t first_row, rows;
  size_t first_column, end_column;
} tw_gemm_task;

/* Threads share out the columns, and the rows too if there are too few panels. A block has about
 * `most_rows` at most. */
static inline tw_gemm_tasks tw_plan_gemm_tasks(const tw_partition *partition, size_t rows,
                                               size_t columns, size_t most_rows, double cycles) {
  size_t width = partition->kernels->panel_width, wanted = tw_task_count(partition, cycles);
  size_t chunks = TW_MIN(wanted, tw_divide_up(columns, width));
  size_t blocks = TW_MAX(wanted / chunks, tw_divide_up(rows, most_rows));
  /* Twelve rows are whole tiles on every instruction set. */
  size_t block_rows = tw_round_up(tw_divide_up(rows, blocks), (size_t)2 * TW_TILE_ROWS);
  return (tw_gemm_tasks){rows,       columns, width,
                         block_rows, chunks,  chunks * tw_divide_up(rows, block_rows),
                         wanted > 1};
}

static inline tw_gemm_task tw_gemm_task_at(const tw_gemm_tasks *tasks, size_t number) {
  size_t row = number / tasks->chunks * tasks->block_rows, chunk = number % tasks->chunks;
  size_t width = tasks->panel_width, panels = tw_divide_up(tasks->columns, width);
  size_t end = tw_share_start(panels, tasks->chunks, chunk + 1) * width;
  return (tw_gemm_task){row, TW_MIN(tasks->rows - row, tasks->block_rows),
                        tw_share_start(panels, tasks->chunks, chunk) * width,
                        TW_MIN(end, tasks->columns)};
}

#endif
