/* For long sums with few results: a team of work-items shares each, and meets in local memory.
 * Every item of a work-group must reach the meeting, even if its team has no work. */

#ifndef SUM
#define SUM float
typedef float4 sum4;
#define COMBINE combine
#else
#define COMBINE(reducer, a, b) ((a) + (b))
#endif

typedef struct team {
  int item; /* in range even for a team that is idle */
  int size, member;
  int spacing; /* of members in the work-group */
  bool is_idle;
} team;

/* Neighbouring work-items should read neighbouring memory: those of one team if the sum runs
 * `along` it, and else those of different teams. */
team join_team(constant tw_cl_parameters *p, bool along) {
  int id = get_local_id(0), size = p->team_size, teams = get_local_size(0) / size;
  int item = get_group_id(0) * teams + (along ? id / size : id % teams);
  team t = {min(item, p->items - 1), size, along ? id % size : id / teams, along ? 1 : teams,
            item >= p->items};
  return t;
}

/* Gives every member the total. */
sum4 meet(local sum4 *meeting, team t, int reducer, sum4 own) {
  int id = get_local_id(0);
  for (int gap = 1; gap < t.size; gap *= 2) {
    meeting[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    own = COMBINE(reducer, own, meeting[id ^ (gap * t.spacing)]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return own;
}

/* Replaces the lanes from `count` on. */
float4 first_lanes(float4 x, int count, float4 others) {
  return select(others, x, (int4)(0, 1, 2, 3) < count);
}

/* Gives every lane the total of all four. */
float4 fold_lanes(int reducer, float4 x) {
  x = combine(reducer, x, x.zwxy);
  return combine(reducer, x, x.yxwz);
}
