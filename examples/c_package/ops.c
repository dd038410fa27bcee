/* Two ops: an elementwise one, and one with a shape function, an optional input and a second output. */
#include <math.h>
#include <oarlock_op.h>

#define SOFTCAP(T)                                                              \
  static void softcap_##T(PD_Call *call) {                                      \
    const PD_Tensor *out = pd_tensor(call, "Out");                              \
    const T *x = (const T *)pd_tensor(call, "X")->data;                         \
    double cap = pd_float(call, "cap");                                         \
    PD_REQUIRE(call, cap > 0, "cap must be positive, found %g", cap);           \
    for (int64_t i = 0; i < out->size; i++)                                     \
      ((T *)out->data)[i] = (T)(cap * tanh(x[i] / cap));                        \
  }                                                                             \
  static void softcap_grad_##T(PD_Call *call) {                                 \
    const PD_Tensor *dx = pd_tensor(call, "X@GRAD");                            \
    const T *y = (const T *)pd_tensor(call, "Out")->data;                       \
    const T *dy = (const T *)pd_tensor(call, "Out@GRAD")->data;                 \
    double cap = pd_float(call, "cap");                                         \
    for (int64_t i = 0; i < dx->size; i++)                                      \
      ((T *)dx->data)[i] = (T)(dy[i] * (1 - y[i] / cap * (y[i] / cap)));        \
  }
SOFTCAP(float)
SOFTCAP(double)

/* Kernels trust their tensors, so the shape function refuses whatever they could not index. */
static void unit_rows_shape(PD_Call *call) {
  const PD_Tensor *x = pd_tensor(call, "X"), *gain = pd_tensor_at(call, "Gain", 0);
  PD_REQUIRE(call, x->rank > 0, "X must have an axis");
  long long width = x->dims[x->rank - 1];
  PD_REQUIRE(call, !gain || (gain->rank == 1 && gain->size == width), "Gain must have the shape [%lld]", width);
  pd_result(call, "Out", x);
  pd_result(call, "Norm", x)->rank--;
}

#define UNIT_ROWS(T)                                                                           \
  static void unit_rows_##T(PD_Call *call) {                                                   \
    const PD_Tensor *in = pd_tensor(call, "X"), *norms = pd_tensor(call, "Norm");              \
    const PD_Tensor *gain = pd_tensor_at(call, "Gain", 0);                                     \
    const T *x = (const T *)in->data, *g = gain ? (const T *)gain->data : NULL;                \
    T *y = (T *)pd_tensor(call, "Out")->data, *norm = (T *)norms->data;                        \
    int64_t width = in->dims[in->rank - 1];                                                    \
    double epsilon = pd_float(call, "epsilon");                                                \
    for (int64_t row = 0; row < norms->size; row++, x += width, y += width) {                  \
      double squares = epsilon;                                                                \
      for (int64_t i = 0; i < width; i++) squares += (double)x[i] * x[i];                      \
      norm[row] = (T)sqrt(squares);                                                            \
      for (int64_t i = 0; i < width; i++) y[i] = x[i] / norm[row] * (g ? g[i] : 1);            \
    }                                                                                          \
  }                                                                                            \
  static void unit_rows_grad_##T(PD_Call *call) {                                              \
    const PD_Tensor *in = pd_tensor(call, "X"), *norms = pd_tensor(call, "Norm");              \
    const PD_Tensor *gain = pd_tensor_at(call, "Gain", 0);                                     \
    const T *x = (const T *)in->data, *g = gain ? (const T *)gain->data : NULL;                \
    const T *dy = (const T *)pd_tensor(call, "Out@GRAD")->data;                                \
    const T *dnorm = (const T *)pd_tensor(call, "Norm@GRAD")->data;                            \
    T *dx = (T *)pd_tensor(call, "X@GRAD")->data;                                              \
    T *dg = gain ? (T *)pd_tensor(call, "Gain@GRAD")->data : NULL;                             \
    int64_t width = in->dims[in->rank - 1];                                                    \
    for (int64_t row = 0; row < norms->size; row++, x += width, dy += width, dx += width) {    \
      double norm = ((const T *)norms->data)[row], along = dnorm[row];                         \
      for (int64_t i = 0; i < width; i++) along -= dy[i] * (g ? g[i] : 1) * x[i] / norm / norm; \
      for (int64_t i = 0; i < width; i++) {                                                    \
        dx[i] = (T)((dy[i] * (g ? g[i] : 1) + along * x[i]) / norm);                           \
        if (dg) dg[i] += (T)(dy[i] * x[i] / norm); /* outputs start as zeros */                \
      }                                                                                        \
    }                                                                                          \
  }
UNIT_ROWS(float)
UNIT_ROWS(double)

PD_LIBRARY(library) {
  PD_OpInfo *op = pd_op(library, "softcap", "cap * tanh(x / cap).");
  pd_input(op, "X", 0, "Any floating-point tensor.");
  pd_output(op, "Out", 0, "Same shape and type as X.");
  pd_attr(op, "cap", PD_ATTR_FLOAT, "30", "The bound that the result approaches.");
  op->kernels[PD_FLOAT32] = softcap_float, op->kernels[PD_FLOAT64] = softcap_double;
  op = pd_grad_op(op);
  op->kernels[PD_FLOAT32] = softcap_grad_float, op->kernels[PD_FLOAT64] = softcap_grad_double;

  op = pd_op(library, "unit_rows", "Divides each row by its length.");
  pd_input(op, "X", 0, "Rows along the last axis.");
  pd_input(op, "Gain", PD_DISPENSABLE, "A factor for each column.");
  pd_output(op, "Out", 0, "Same shape and type as X.");
  pd_output(op, "Norm", 0, "The length of each row.");
  pd_attr(op, "epsilon", PD_ATTR_FLOAT, "1e-12", "Added to each squared length.");
  op->example = "{\"X\": [2, 3], \"Gain\": [3]}";
  op->infer = unit_rows_shape;
  op->kernels[PD_FLOAT32] = unit_rows_float, op->kernels[PD_FLOAT64] = unit_rows_double;
  op = pd_grad_op(op);
  op->kernels[PD_FLOAT32] = unit_rows_grad_float, op->kernels[PD_FLOAT64] = unit_rows_grad_double;
}
