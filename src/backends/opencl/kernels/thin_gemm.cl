/* GEMMs with too few rows for a tile. A team computes four columns of one row. */

KERNEL {
  local sum4 meeting[TW_CL_TEAMS_GROUP_SIZE];
  constant tw_cl_gemm *g = &p->gemm;
  team t = join_team(p, false);
  int part = t.item, column = 4 * take(&part, vec4s(g->columns)), row = take(&part, g->rows);
  int start = offset_of(&g->inputs, part) + row * g->input_stride;
  int weight = offset_of(&g->weights, part) + column;
  int count = g->columns - column;
  column += part * g->part_columns;
  sum4 sum = t.member == 0 ? first_sum(extra, column) : (sum4)(0);
  for (int k = t.member; k < g->depth; k += t.size) {
    FACTOR a = ONE_FACTOR(start + k);
    sum = add_products(sum, (factor4)(a), WEIGHTS(weight + k * g->weight_stride));
  }
  sum = meet(meeting, t, TW_CL_TO_SUM, sum);
  if (t.is_idle || t.member > 0) return;
  FINISH(complete(p, extra, sum, column), part * g->part_rows + row, column, count);
}
