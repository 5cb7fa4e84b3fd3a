/* Element-wise nodes on their own, and conversions: an epilogue, and nothing before it. */

KERNEL {
  int row = get_global_id(0), columns = p->epilogue.columns;
  if (row >= p->items) return;
  int column = 4 * take(&row, vec4s(columns));
  FINISH(FETCH(INPUT, input, p->input, row, column), row, column, columns - column);
}
