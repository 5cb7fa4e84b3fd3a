/* A team totals four columns of a matrix or, where there is only one, four elements at a time. */

KERNEL {
  local float4 meeting[TW_CL_TEAMS_GROUP_SIZE];
  constant tw_cl_reduction *r = &p->reduction;
  int reducer = r->reducer, count = r->count, inner = r->inner;
  bool along = inner == 1;
  team t = join_team(p, along);
  int row = t.item, column = 4 * take(&row, vec4s(inner)), width = along ? 4 : 1;
  float4 identity = identity_of(reducer), total = identity, lost = 0;
  bool is_long = reducer == TW_CL_TO_SUM && count / (t.size * width) > LONGEST_PLAIN_SUM;
  for (int i = t.member * width; i < count; i += t.size * width) {
    float4 x = INPUTS((row * count + i) * inner + column) - (float)p->input_zero_point;
    if (along) x = first_lanes(x, count - i, identity);
    total = is_long ? add_compensated(total, x, &lost) : combine(reducer, total, x);
  }
  total = meet(meeting, t, reducer, total);
  if (t.is_idle || t.member > 0) return;
  if (along) total = fold_lanes(reducer, total);
  FINISH(limit(total * r->scale, &p->range), row, column, inner - column);
}
