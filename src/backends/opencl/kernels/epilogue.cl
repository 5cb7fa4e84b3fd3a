/* The element-wise nodes that follow a kernel. They arrive as data, so that one program serves
 * every fusion; all work-items take the same branches. */

float4 logistic(float4 x) { return 1 / (1 + exp(-x)); }

float4 apply(constant tw_cl_term *s, global const short *table, float4 a, float4 b) {
  switch (s->function) {
    case TW_CL_RESCALE: return (a - s->a_zero_point) * s->a_scale;
#if OUTPUT_SIZE == 1
    case TW_CL_LOOK_UP: {
      int4 at = convert_int4(a) & 255;
      return convert_float4((short4)(table[at.x], table[at.y], table[at.z], table[at.w]));
    }
    case TW_CL_ADD_BYTES: return a * s->a_scale + b * s->b_scale + s->offset;
    case TW_CL_MULTIPLY_BYTES: return (a - s->a_zero_point) * (b - s->b_zero_point) * s->a_scale;
    case TW_CL_PRELU_BYTES:
      a -= s->a_zero_point;
      return select(a * s->a_scale, a * (b - s->b_zero_point) * s->b_scale, a < 0);
#else
    case TW_CL_ADD: return a + b;
    case TW_CL_SUBTRACT: return a - b;
    case TW_CL_MULTIPLY: return a * b;
    case TW_CL_DIVIDE: return a / b;
    case TW_CL_MAXIMUM: return combine(TW_CL_TO_MAXIMUM, a, b);
    case TW_CL_MINIMUM: return combine(TW_CL_TO_MINIMUM, a, b);
    case TW_CL_SQUARED_DIFFERENCE: return (a - b) * (a - b);
    case TW_CL_PRELU: return select(a, a * b, a < 0);
    case TW_CL_HARD_SWISH: return a * clamp(a * (1.0f / 6) + 0.5f, 0.0f, 1.0f);
    case TW_CL_LOGISTIC: return logistic(a);
    case TW_CL_TANH: return tanh(a);
    case TW_CL_GELU: return 0.5f * a * erfc(a * -M_SQRT1_2_F);
    case TW_CL_GELU_TANH: return a * logistic(a * (a * a * 0.0713548163f + 1.59576912f));
    case TW_CL_ABS: return fabs(a);
    case TW_CL_RSQRT: return rsqrt(a);
#endif
#if RARE
    case TW_CL_ELU: return select(a, expm1(a), a < 0);
    case TW_CL_SQRT: return sqrt(a);
    case TW_CL_EXP: return exp(a);
    case TW_CL_LOG: return log(a);
    case TW_CL_POW: return pow(a, b);
    /* In PoCL's vector forms, one huge lane spoils the others. */
    case TW_CL_SIN: return (float4)(sin(a.x), sin(a.y), sin(a.z), sin(a.w));
    case TW_CL_COS: return (float4)(cos(a.x), cos(a.y), cos(a.z), cos(a.w));
    case TW_CL_FLOOR: return floor(a);
    case TW_CL_CEIL: return ceil(a);
    case TW_CL_ROUND: return rint(a);
#endif
    default: return a;
  }
}

/* Takes four results from `column` on through the terms, and stores the first `count`. */
void finish(EPILOGUE_PARAMETERS, float4 x, int row, int column, int count) {
  constant tw_cl_epilogue *e = &p->epilogue;
  float4 saved = x;
  for (int i = 0; i < e->term_count; i++) {
    constant tw_cl_term *s = &e->terms[i];
    if (i == e->saved_at) saved = x;
    float4 other = s->scalar;
    if (s->source < TW_CL_OPERANDS) {
      global const OUTPUT *from = s->source == TW_CL_FROM_FIRST ? first : second;
      other = FETCH(OUTPUT, from, e->operands[s->source], row, column);
    }
    if (s->source == TW_CL_FROM_ITSELF) other = x;
    if (s->source == TW_CL_FROM_SAVED) other = saved;
    x = apply(s, tables + 256 * i, s->swapped ? other : x, s->swapped ? x : other);
    x = limit(x, &s->range);
  }
  global OUTPUT *to = output + row * e->columns + column;
#if !ALIGNED
  if (count < 4) {
    for (int i = 0; i < count; i++, x = x.yzwx) JOIN(store_one_, OUTPUT)(to + i, x.x);
    return;
  }
#endif
  JOIN(store_, OUTPUT)(to, x);
}

#define FINISH(x, row, column, count) \
  finish(p, output, first, second, tables, x, row, column, count)
