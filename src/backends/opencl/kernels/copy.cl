/* Strided copies. A work-item moves up to 4 by 4 elements. The second dimension has more than one
 * only if it is contiguous in the input, so that a transposition loads and stores whole vectors. */

#if INPUT_SIZE == 4
#define BITS uint
#elif INPUT_SIZE == 2
#define BITS ushort
#else
#define BITS uchar
#endif
typedef JOIN(BITS, 4) bits4;

KERNEL {
  constant tw_cl_copy *c = &p->copy;
  int index = get_global_id(0);
  if (index >= p->items) return;
  tw_cl_dimension along = c->dimensions[0], across = c->dimensions[1];
  int x = 4 * take(&index, vec4s(along.extent)), y = 4 * take(&index, vec4s(across.extent));
  int to_at = c->to + x * along.to + y * across.to, from_at = c->from + x * along.from + y;
  for (int d = 2; d < c->rank; d++) {
    int i = take(&index, c->dimensions[d].extent);
    to_at += i * c->dimensions[d].to, from_at += i * c->dimensions[d].from;
  }
  global BITS *to = (global BITS *)output + to_at;
  global const BITS *from = (global const BITS *)input + from_at;
  int count = min(along.extent - x, 4), lines = min(across.extent - y, 4);
  if (count == 4 && along.to == 1 && lines == 4) {
    bits4 a = vload4(0, from), b = vload4(0, from + along.from);
    bits4 e = vload4(0, from + 2 * along.from), f = vload4(0, from + 3 * along.from);
    vstore4((bits4)(a.x, b.x, e.x, f.x), 0, to);
    vstore4((bits4)(a.y, b.y, e.y, f.y), 0, to + across.to);
    vstore4((bits4)(a.z, b.z, e.z, f.z), 0, to + 2 * across.to);
    vstore4((bits4)(a.w, b.w, e.w, f.w), 0, to + 3 * across.to);
  } else if (count == 4 && along.to == 1 && along.from == 1) {
    vstore4(vload4(0, from), 0, to);
  } else if (count == 4 && along.to == 1 && along.from == 0 && lines == 1) {
    vstore4((bits4)(*from), 0, to);
  } else {
    for (int j = 0; j < lines; j++) {
      for (int i = 0; i < count; i++) to[j * across.to + i * along.to] = from[j + i * along.from];
    }
  }
}
