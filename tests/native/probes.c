/* Ops that use every part of the header, and ops that misbehave on request. */
#include <oarlock_op.h>

#define DOUBLES(slot) ((double *)pd_tensor(call, slot)->data)

static void echo_shape(PD_Call *call) {
  PD_Tensor *out = pd_result(call, "Out", NULL);
  out->dtype = PD_FLOAT64, out->rank = 1, out->dims[0] = 32;
}
static void echo(PD_Call *call) {
  double *out = DOUBLES("Out");
  const char *integers[] = {"ints", "longs", "bools"}, *reals[] = {"floats", "doubles"};
  size_t n;
  *out++ = pd_int(call, "i"), *out++ = pd_int(call, "l"), *out++ = pd_int(call, "b");
  *out++ = pd_float(call, "f"), *out++ = pd_float(call, "d"), *out++ = strlen(pd_string(call, "s"));
  for (int k = 0; k < 3; k++)
    for (const int64_t *v = pd_ints(call, integers[k], &n); n--;) *out++ = *v++;
  for (int k = 0; k < 2; k++)
    for (const double *v = pd_floats(call, reals[k], &n); n--;) *out++ = *v++;
  for (const char *const *v = pd_strings(call, "strings", &n); n--;) *out++ = strlen(*v++);
}
static void echo_maker(PD_Call *call) {
  const int64_t integers[] = {-1, 0};
  const double reals[] = {0.5, -2};
  const char *words[] = {"", "ab"};
  PD_Buffer *desc = pd_grad_desc(call, "echo");
  pd_set_int(desc, "i", -pd_int(call, "i")), pd_set_int(desc, "b", 0), pd_set_float(desc, "d", 0.1);
  pd_set_string(desc, "s", "x"), pd_set_ints(desc, "ints", integers, 2), pd_set_floats(desc, "floats", reals, 2);
  pd_set_strings(desc, "strings", words, 2);
}

/* Out[k] = Xs[k] reversed, through scratch memory. A vector of one element loses its axis. */
static int shape_calls;
PD_EXPORT int count_shape_calls(void) { return shape_calls; }
static void flip_shape(PD_Call *call) {
  const PD_Tensor *x;
  shape_calls++;
  for (int k = 0; (x = pd_tensor_at(call, "Xs", k)); k++) pd_result(call, "Outs", x)->rank -= x->size == 1 && x->rank;
}
static void flip_slots(PD_Call *call, const char *from, const char *to) {
  const PD_Tensor *x;
  for (int k = 0; (x = pd_tensor_at(call, from, k)); k++) {
    double *copy = (double *)pd_scratch(call, x->size * sizeof(double));
    PD_REQUIRE(call, copy && (uintptr_t)copy % 64 == 0, "no aligned scratch");
    for (int64_t i = 0; i < x->size; i++) copy[i] = ((double *)x->data)[x->size - 1 - i];
    if (x->size) memcpy(pd_tensor_at(call, to, k)->data, copy, x->size * sizeof(double));
  }
}
static void flip(PD_Call *call) { flip_slots(call, "Xs", "Outs"); }
static void flip_grad(PD_Call *call) { flip_slots(call, "Outs@GRAD", "Xs@GRAD"); }

#define FAULT(name) (!strcmp(pd_string(call, "fault"), name))
static void times6_shape(PD_Call *call) {
  PD_Tensor *out = pd_result(call, FAULT("slot") ? "Oot" : "Out", pd_tensor(call, "X"));
  if (FAULT("rank")) out->rank = 33;
  if (FAULT("negative")) out->dims[0] = -1;
  if (FAULT("huge")) out->dims[0] = INT64_MAX;
  if (FAULT("dtype")) out->dtype = 7;
  if (FAULT("null")) out->slot = NULL;
  if (FAULT("none")) call->tensor_count--;
  if (FAULT("count")) call->tensor_count = 9999;
  for (int i = 0; i < (FAULT("many") ? 300 : FAULT("two")); i++) pd_result(call, "Out", out);
}
static void times6(PD_Call *call) {
  PD_REQUIRE(call, !FAULT("kernel"), "gave up at %d", 7);
  if (FAULT("attr")) pd_int(call, "falt");
  if (FAULT("type")) pd_int(call, "fault");
  if (FAULT("memory") && !pd_scratch(call, SIZE_MAX / 2)) return;
  const double *x = DOUBLES(FAULT("misspelt") ? "x" : "X");
  double *out = DOUBLES("Out"), *six = (double *)pd_pool->allocate(NULL, sizeof(double));
  *six = 6;
  for (int64_t i = 0, n = pd_tensor(call, "Out")->size; i < n; i++) out[i] = *six * x[i];
  pd_pool->release(six);
}
static void times6_maker(PD_Call *call) {
  if (FAULT("no ops")) return;
  const char *half = pd_variable(call, "X", 0, "@GRAD@half");
  PD_Buffer *desc = pd_grad_desc(call, FAULT("unknown op") ? "scail" : "scale");
  pd_connect(desc, PD_INPUT, "X", "Out@GRAD");
  pd_set_variable(desc, PD_OUTPUT, "Out", FAULT("overwrites") ? pd_variable(call, "X", 0, "") : half);
  pd_set_float(desc, FAULT("unknown attr") ? "scail" : "scale", 3);
  desc = pd_grad_desc(call, "scale");
  pd_set_variable(desc, PD_INPUT, "X", FAULT("unwritten") ? "nothing" : half);
  pd_connect(desc, PD_OUTPUT, "Out", "X@GRAD");
  pd_set_float(desc, "scale", 2);
  if (FAULT("cut")) desc->size -= 3;
  if (FAULT("null desc")) desc->data = NULL;
  if (FAULT("pairs")) call->grad_to_var.size--;
}

static void first(PD_Call *call) { memcpy(DOUBLES("Out"), DOUBLES("X"), pd_tensor(call, "X")->size * sizeof(double)); }
static PD_OpInfo *unary(PD_Call *library, const char *type, PD_Function kernel) {
  PD_OpInfo *op = pd_op(library, type, "");
  pd_input(op, "X", 0, ""), pd_input(op, "Y", PD_DISPENSABLE, ""), pd_output(op, "Out", 0, "");
  op->kernels[PD_FLOAT64] = kernel;
  return op;
}

PD_LIBRARY(library) {
  PD_OpInfo *op = pd_op(library, "echo", "");
  pd_output(op, "Out", 0, "");
  pd_attr(op, "i", PD_ATTR_INT, NULL, ""), pd_attr(op, "l", PD_ATTR_LONG, "-1099511627776", "");
  pd_attr(op, "b", PD_ATTR_BOOLEAN, "true", ""), pd_attr(op, "f", PD_ATTR_FLOAT, "0.5", "");
  pd_attr(op, "d", PD_ATTR_FLOAT64, "0.1", ""), pd_attr(op, "s", PD_ATTR_STRING, "abc", "");
  pd_attr(op, "ints", PD_ATTR_INTS, "[-1, 2]", ""), pd_attr(op, "longs", PD_ATTR_LONGS, "[]", "");
  pd_attr(op, "bools", PD_ATTR_BOOLEANS, "[false, true]", ""), pd_attr(op, "floats", PD_ATTR_FLOATS, "[1.5]", "");
  pd_attr(op, "doubles", PD_ATTR_FLOAT64S, "[0.3]", ""), pd_attr(op, "strings", PD_ATTR_STRINGS, "[\"ab\"]", "");
  op->infer = echo_shape, op->kernels[PD_FLOAT64] = echo, op->grad_maker = echo_maker;

  op = pd_op(library, "flip_each", "");
  pd_input(op, "Xs", PD_DUPLICABLE, ""), pd_output(op, "Outs", PD_DUPLICABLE, "");
  op->infer = flip_shape, op->kernels[PD_FLOAT64] = flip;
  pd_grad_op(op)->kernels[PD_FLOAT64] = flip_grad;

  op = unary(library, "times6", times6);
  pd_attr(op, "fault", PD_ATTR_STRING, "", "");
  op->infer = times6_shape, op->grad_maker = times6_maker;

  unary(library, "no_maker", first);
  unary(library, "stopped", first)->stops_gradient = 1;
}
