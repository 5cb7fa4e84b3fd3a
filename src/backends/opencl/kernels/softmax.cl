/* A team takes a row, and reads it three times rather than storing anything in between. */

KERNEL {
  local float4 meeting[TW_CL_TEAMS_GROUP_SIZE];
  team t = join_team(p, true);
  int count = p->reduction.count, start = t.item * count, from = 4 * t.member, step = 4 * t.size;
  float beta = p->reduction.scale;
  float4 top = -INFINITY, sum = 0, lost = 0;
  for (int i = from; i < count; i += step) {
    top = fmax(top, first_lanes(INPUTS(start + i), count - i, top));
  }
  top = fold_lanes(TW_CL_TO_MAXIMUM, meet(meeting, t, TW_CL_TO_MAXIMUM, top));
  for (int i = from; i < count; i += step) {
    float4 x = first_lanes(exp((INPUTS(start + i) - top) * beta), count - i, (float4)(0));
    sum = count / step > LONGEST_PLAIN_SUM ? add_compensated(sum, x, &lost) : sum + x;
  }
  float4 inverse = 1 / fold_lanes(TW_CL_TO_SUM, meet(meeting, t, TW_CL_TO_SUM, sum));
  for (int i = from; !t.is_idle && i < count; i += step) {
    FINISH(exp((INPUTS(start + i) - top) * beta) * inverse, t.item, i, count - i);
  }
}
