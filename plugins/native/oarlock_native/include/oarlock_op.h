/* Operator libraries for Oarlock, in C99 or C++. Nothing needs linking. The README of oarlock-native is the manual.
 *
 * The host owns all memory: what a function is given, and what a helper returns, lasts until that function returns.
 * A helper that fails marks the call as failed and returns something empty; the host then raises the first message. */
#ifndef OARLOCK_OP_H
#define OARLOCK_OP_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#define PD_EXPORT __declspec(dllexport)
#define PD_LOCAL
#define PD_PRINTF
#else
#define PD_EXPORT __attribute__((visibility("default")))
#define PD_LOCAL __attribute__((visibility("hidden")))
#define PD_PRINTF __attribute__((format(printf, 2, 3)))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* BEGIN ABI. The loader reads this part too. Any change to it needs a new version. */
#define PD_ABI_VERSION 1
#define PD_MAX_RANK 32
#define PD_DTYPE_COUNT 25

/* Element types and attribute types, numbered as in Paddle's files. */
enum { PD_BOOL = 0, PD_INT16, PD_INT32, PD_INT64, PD_FLOAT16, PD_FLOAT32, PD_FLOAT64,
       PD_UINT8 = 20, PD_INT8, PD_COMPLEX64 = 23, PD_COMPLEX128 };
enum { PD_ATTR_INT = 0, PD_ATTR_FLOAT, PD_ATTR_STRING, PD_ATTR_INTS, PD_ATTR_FLOATS, PD_ATTR_STRINGS, PD_ATTR_BOOLEAN,
       PD_ATTR_BOOLEANS, PD_ATTR_LONG = 9, PD_ATTR_LONGS = 11, PD_ATTR_FLOAT64S, PD_ATTR_FLOAT64 = 15 };

typedef struct PD_Call PD_Call;
typedef void (*PD_Function)(PD_Call *call);

/* Bytes that grow in the scratch memory of `call`. */
typedef struct { PD_Call *call; uint8_t *data; size_t size, capacity; } PD_Buffer;

/* Dense and row-major, with `size` elements. A shape function gets no `data`. */
typedef struct { const char *slot; void *data; int32_t dtype, rank; int64_t size, dims[PD_MAX_RANK]; } PD_Tensor;

typedef struct PD_OpInfo {
  PD_Buffer proto;                     /* a serialized OpProto */
  PD_Buffer defaults;                  /* C strings in pairs: an attribute and its default */
  const char *example;                 /* a valid call, in JSON; NULL: 2x3 tensors */
  PD_Function infer;                   /* NULL: all inputs and outputs have one shape and dtype */
  PD_Function kernels[PD_DTYPE_COUNT]; /* by the dtype of the first input; with no input, of the first output */
  PD_Function grad_maker;              /* NULL: differentiating the op is an error, unless... */
  int32_t stops_gradient;              /* ...nothing is meant to flow back through it */
  int32_t mixed_dtypes;                /* inputs may differ in dtype, and `infer` checks them */
  int32_t side_effects;                /* never folded or dropped; random numbers count */
  const struct PD_OpInfo *forward;     /* for an op from pd_grad_op */
} PD_OpInfo;

/* Each array is the host's, and has a spare item after its last, which a helper returns once it is full. */
struct PD_Call {
  int32_t failed;
  char error[512];
  PD_OpInfo *ops;                      /* for PD_GetOpInfoMap to fill */
  int32_t op_count, op_capacity;
  const PD_OpInfo *op;                 /* the op in hand */
  PD_Buffer desc;                      /* its serialized OpDesc, with every attribute; only a maker gets variables */
  PD_Tensor *tensors;                  /* inputs, then outputs, which a shape function appends */
  int32_t tensor_count, tensor_capacity;
  const char *const *no_grad_set;      /* the names of unwanted gradients, and then NULL */
  PD_Buffer *grad_descs;               /* serialized OpDescs, for PD_GetGradOpDescStrs to fill */
  int32_t grad_count, grad_capacity;
  PD_Buffer grad_to_var;               /* C strings in pairs: a gradient and its variable */
};

/* Host memory, aligned to 64 bytes, for any thread. `allocate` returns NULL if there is none. The block is freed when
 * `owner` ends or, if that is NULL, by `release`. */
typedef struct { void *(*allocate)(PD_Call *owner, size_t nbytes); void (*release)(void *block); } PD_DevicePool;

/* What a library exports, in the order of the first calls. PD_LIBRARY defines all four. */
PD_EXPORT int32_t PD_OarlockAbiVersion(void);
PD_EXPORT void PD_InitDevicesPool(const PD_DevicePool *pool);
PD_EXPORT void PD_GetOpInfoMap(PD_Call *call);
PD_EXPORT void PD_GetGradOpDescStrs(PD_Call *call);
/* END ABI */

extern PD_LOCAL const PD_DevicePool *pd_pool;

#ifdef __cplusplus
}
#endif

/* Once in a library, followed by a block that declares its ops. */
#define PD_LIBRARY(library)                                                  \
  const PD_DevicePool *pd_pool;                                              \
  int32_t PD_OarlockAbiVersion(void) { return PD_ABI_VERSION; }              \
  void PD_InitDevicesPool(const PD_DevicePool *pool) { pd_pool = pool; }     \
  void PD_GetGradOpDescStrs(PD_Call *call) {                                 \
    PD_REQUIRE(call, call->op->grad_maker, "the op has no grad op maker");   \
    call->op->grad_maker(call);                                              \
  }                                                                          \
  void PD_GetOpInfoMap(PD_Call *library)

/* ---- Errors and memory ---- */

PD_PRINTF static inline void pd_fail(PD_Call *call, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!call->failed) vsnprintf(call->error, sizeof call->error, format, arguments);
  va_end(arguments);
  call->failed = 1;
}

#define PD_REQUIRE(call, condition, ...) do { if (!(condition)) { pd_fail(call, __VA_ARGS__); return; } } while (0)

/* Uninitialised memory until the call ends, or NULL. */
static inline void *pd_scratch(PD_Call *call, size_t nbytes) {
  void *block = pd_pool->allocate(call, nbytes);
  if (!block) pd_fail(call, "cannot allocate %zu bytes", nbytes);
  return block;
}

/* ---- Protobuf's wire format. Names that end in an underscore are not for libraries. ---- */

typedef struct { const uint8_t *data; size_t size; } PD_Bytes_;
typedef struct { int number, wire; uint64_t value; PD_Bytes_ bytes; } PD_Field_;

static inline PD_Bytes_ pd_bytes_(const void *data, size_t size) {
  PD_Bytes_ bytes = {(const uint8_t *)data, size};
  return bytes;
}
static inline PD_Bytes_ pd_word_(const char *text) { return pd_bytes_(text, text ? strlen(text) : 0); }
static inline PD_Bytes_ pd_view_(const PD_Buffer *buffer) { return pd_bytes_(buffer->data, buffer->size); }

static inline void pd_put_(PD_Buffer *to, const void *data, size_t size) {
  if (to->size + size > to->capacity) {
    size_t capacity = 2 * (to->size + size) + 512;
    uint8_t *grown = (uint8_t *)pd_scratch(to->call, capacity);
    if (!grown) return;
    if (to->size) memcpy(grown, to->data, to->size);
    to->data = grown, to->capacity = capacity;
  }
  if (size) memcpy(to->data + to->size, data, size);
  to->size += size;
}
static inline void pd_put_varint_(PD_Buffer *to, uint64_t value) {
  do {
    uint8_t byte = (uint8_t)(value > 127 ? value | 128 : value);
    pd_put_(to, &byte, 1);
  } while (value >>= 7);
}
static inline void pd_put_int_(PD_Buffer *to, int number, int64_t value) {
  pd_put_varint_(to, (uint64_t)number << 3), pd_put_varint_(to, (uint64_t)value);
}
static inline void pd_put_bytes_(PD_Buffer *to, int number, PD_Bytes_ bytes) {
  pd_put_varint_(to, (uint64_t)number << 3 | 2), pd_put_varint_(to, bytes.size), pd_put_(to, bytes.data, bytes.size);
}
static inline void pd_put_pair_(PD_Buffer *to, const char *key, const char *value) {
  pd_put_(to, key, strlen(key) + 1), pd_put_(to, value, strlen(value) + 1);
}
/* Every nested message starts with its name. pd_close_ fills in its length, as a varint padded to four bytes. */
static inline size_t pd_open_(PD_Buffer *to, int number, const char *name) {
  pd_put_varint_(to, (uint64_t)number << 3 | 2), pd_put_(to, "\0\0\0", 4);
  size_t start = to->size;
  pd_put_bytes_(to, 1, pd_word_(name));
  return start;
}
static inline void pd_close_(PD_Buffer *to, size_t start) {
  for (size_t i = 0; i < 4 && !to->call->failed; i++)
    to->data[start - 4 + i] = (uint8_t)(((to->size - start) >> 7 * i & 127) | (i < 3 ? 128 : 0));
}

static inline uint64_t pd_varint_(PD_Bytes_ *from) {
  uint64_t value = 0, byte = 128;
  for (int shift = 0; from->size && byte > 127 && shift < 64; shift += 7, from->size--)
    byte = *from->data++, value |= (byte & 127) << shift;
  return value;
}
/* Advance to the next field of that number, and return whether there is one. */
static inline int pd_next_(PD_Bytes_ *from, int number, PD_Field_ *field) {
  while (from->size) {
    uint64_t tag = pd_varint_(from), wire = tag & 7, value = wire == 0 || wire == 2 ? pd_varint_(from) : 0;
    uint64_t size = wire == 2 ? value : wire == 1 ? 8 : wire == 5 ? 4 : 0;
    if (size > from->size) break;
    for (uint64_t i = 0; wire != 2 && i < size; i++) value |= (uint64_t)from->data[i] << 8 * i;
    PD_Field_ found = {(int)(tag >> 3), (int)wire, value, {from->data, (size_t)size}};
    from->data += size, from->size -= (size_t)size;
    if (found.number == number) return *field = found, 1;
  }
  return 0;
}
static inline PD_Field_ pd_field_(PD_Bytes_ message, int number) {
  PD_Field_ field = {0, 0, 0, {NULL, 0}};
  pd_next_(&message, number, &field);
  return field;
}
/* The nested message of that name; its data is NULL if there is none. */
static inline PD_Bytes_ pd_find_(const PD_Buffer *message, int number, PD_Bytes_ name) {
  PD_Field_ field;
  for (PD_Bytes_ rest = pd_view_(message); pd_next_(&rest, number, &field);) {
    PD_Bytes_ found = pd_field_(field.bytes, 1).bytes;
    if (name.size && found.size == name.size && !memcmp(found.data, name.data, name.size)) return field.bytes;
  }
  return pd_bytes_(NULL, 0);
}
static inline const char *pd_text_(PD_Call *call, PD_Bytes_ stem, const char *suffix) {
  char *text = (char *)pd_scratch(call, stem.size + strlen(suffix) + 1);
  if (!text) return "";
  if (stem.size) memcpy(text, stem.data, stem.size);
  strcpy(text + stem.size, suffix);
  return text;
}
static inline const char *pd_name_(PD_Call *call, PD_Bytes_ message, const char *suffix) {
  return pd_text_(call, pd_field_(message, 1).bytes, suffix);
}
static inline int32_t pd_claim_(PD_Call *call, int32_t *count, int32_t capacity, const char *what) {
  if (*count < capacity) return (*count)++;
  pd_fail(call, "too many %s: the limit is %d", what, (int)capacity);
  return capacity;
}

/* ---- Declaring ops ---- */

enum { PD_DUPLICABLE = 1, PD_INTERMEDIATE = 2, PD_DISPENSABLE = 4 }; /* bit n is field n + 3 of OpProto.Var */
enum { PD_INPUT = 1, PD_OUTPUT = 2 };                                /* fields of OpDesc; OpProto's are one higher */

static inline PD_OpInfo *pd_op(PD_Call *library, const char *type, const char *comment) {
  PD_OpInfo *op = &library->ops[pd_claim_(library, &library->op_count, library->op_capacity, "ops")];
  op->proto.call = op->defaults.call = library;
  pd_put_bytes_(&op->proto, 1, pd_word_(type)), pd_put_bytes_(&op->proto, 5, pd_word_(comment));
  return op;
}
static inline void pd_slot_(PD_OpInfo *op, int side, const char *name, int flags, PD_Bytes_ comment) {
  size_t start = pd_open_(&op->proto, side + 1, name);
  pd_put_bytes_(&op->proto, 2, comment);
  for (int bit = 0; bit < 3; bit++)
    if (flags >> bit & 1) pd_put_int_(&op->proto, bit + 3, 1);
  pd_close_(&op->proto, start);
}
static inline void pd_input(PD_OpInfo *op, const char *name, int flags, const char *comment) {
  pd_slot_(op, PD_INPUT, name, flags, pd_word_(comment));
}
static inline void pd_output(PD_OpInfo *op, const char *name, int flags, const char *comment) {
  pd_slot_(op, PD_OUTPUT, name, flags, pd_word_(comment));
}
/* The default is JSON, such as "1.5", "true" or "[1, 2]", but a string stands for itself. NULL: it is required. */
static inline void pd_attr(PD_OpInfo *op, const char *name, int type, const char *by_default, const char *comment) {
  size_t start = pd_open_(&op->proto, 4, name);
  pd_put_int_(&op->proto, 2, type), pd_put_bytes_(&op->proto, 3, pd_word_(comment)), pd_close_(&op->proto, start);
  if (by_default) pd_put_pair_(&op->defaults, name, by_default);
}

/* ---- Attributes, in shape functions, kernels and makers. Booleans are integers. ---- */

/* Read the first value into `one` or, if that is NULL, all into scratch memory. `kind` is 'i', 'f' or 's'. */
static inline void *pd_values_(PD_Call *call, const char *name, char kind, void *one, size_t *count) {
  static const char kinds[] = "ifsIFSiI-i-IF--f"; /* by attribute type; capitals are lists */
  static const int fields[] = {3, 4, 5, 6, 7, 8, 10, 11, 0, 13, 0, 15, 16, 0, 0, 19};
  PD_Bytes_ attr = pd_find_(&call->desc, 4, pd_word_(name)), rest = attr;
  uint64_t type = pd_field_(attr, 2).value;
  PD_Field_ field;
  size_t total = 0;
  *count = 0;
  if (!attr.data || type > 15 || kinds[type] != (one ? kind : kind - 'a' + 'A')) {
    pd_fail(call, attr.data ? "attribute '%s' is read as another type than it has" : "no attribute '%s'", name);
    return NULL;
  }
  while (pd_next_(&rest, fields[type], &field)) total++;
  void *values = one ? one : pd_scratch(call, total * 8);
  for (; values && *count < (one ? 1 : total) && pd_next_(&attr, fields[type], &field); ++*count) {
    union { uint32_t bits; float real; } narrow = {(uint32_t)field.value};
    union { uint64_t bits; double real; } wide = {field.value};
    if (kind == 'i') ((int64_t *)values)[*count] = (int64_t)field.value;
    if (kind == 'f') ((double *)values)[*count] = field.wire == 5 ? (double)narrow.real : wide.real;
    if (kind == 's') ((const char **)values)[*count] = pd_text_(call, field.bytes, "");
  }
  return values;
}
#define PD_GETTERS_(T, one, many, kind, empty)                                  \
  static inline T one(PD_Call *call, const char *name) {                        \
    T value = empty;                                                            \
    size_t count;                                                               \
    return pd_values_(call, name, kind, &value, &count), value;                 \
  }                                                                             \
  static inline T const *many(PD_Call *call, const char *name, size_t *count) { \
    return (T const *)pd_values_(call, name, kind, NULL, count);                \
  }
PD_GETTERS_(int64_t, pd_int, pd_ints, 'i', 0)
PD_GETTERS_(double, pd_float, pd_floats, 'f', 0)
PD_GETTERS_(const char *, pd_string, pd_strings, 's', "")

/* ---- Tensors, in shape functions and kernels ---- */

/* Tensor `index` of an input or output, or NULL if the slot has no more. */
static inline const PD_Tensor *pd_tensor_at(PD_Call *call, const char *slot, int index) {
  for (int i = 0; i < call->tensor_count; i++)
    if (!strcmp(call->tensors[i].slot, slot) && !index--) return &call->tensors[i];
  if (!pd_find_(&call->op->proto, 2, pd_word_(slot)).data && !pd_find_(&call->op->proto, 3, pd_word_(slot)).data)
    pd_fail(call, "no slot '%s'", slot);
  return NULL;
}
/* The tensor of a slot that must have one. */
static inline const PD_Tensor *pd_tensor(PD_Call *call, const char *slot) {
  const PD_Tensor *found = pd_tensor_at(call, slot, 0);
  if (found) return found;
  pd_fail(call, "slot '%s' is empty", slot);
  /* A stand-in as large as any tensor here, so that a misspelt name ends in a message and not in a crash. */
  PD_Tensor *spare = &call->tensors[call->tensor_capacity];
  int64_t largest = 1;
  for (int i = 0; i < call->tensor_count; i++)
    if (call->tensors[i].data && call->tensors[i].size > largest) largest = call->tensors[i].size;
  if ((spare->data = pd_scratch(call, (size_t)largest * 16))) memset(spare->data, 0, (size_t)largest * 16);
  return spare;
}
/* In a shape function: add a tensor to an output, and return it for further changes to dtype, rank and dims. */
static inline PD_Tensor *pd_result(PD_Call *call, const char *slot, const PD_Tensor *like) {
  PD_Tensor *result = &call->tensors[pd_claim_(call, &call->tensor_count, call->tensor_capacity, "tensors")];
  if (like) *result = *like;
  result->slot = pd_text_(call, pd_word_(slot), "");
  return result;
}

/* ---- Writing OpDescs, in grad op makers ---- */

static inline PD_Buffer *pd_grad_desc(PD_Call *call, const char *type) {
  PD_Buffer *desc = &call->grad_descs[pd_claim_(call, &call->grad_count, call->grad_capacity, "gradient ops")];
  desc->call = call;
  pd_put_bytes_(desc, 3, pd_word_(type));
  return desc;
}
/* The name of variable `index` of a forward slot with a suffix added, or NULL if the slot has no more. */
static inline const char *pd_variable(PD_Call *call, const char *slot, int index, const char *suffix) {
  PD_Field_ field;
  for (int side = PD_INPUT; side <= PD_OUTPUT; side++) {
    if (!pd_find_(&call->op->proto, side + 1, pd_word_(slot)).data) continue;
    for (PD_Bytes_ rest = pd_find_(&call->desc, side, pd_word_(slot)); pd_next_(&rest, 2, &field);)
      if (!index--) return pd_text_(call, field.bytes, suffix);
    return NULL;
  }
  pd_fail(call, "no slot '%s'", slot);
  return NULL;
}
/* Give a slot one variable by name, such as a temporary. `side` is PD_INPUT or PD_OUTPUT. */
static inline void pd_set_variable(PD_Buffer *desc, int side, const char *slot, const char *name) {
  size_t start = pd_open_(desc, side, slot);
  if (name) pd_put_bytes_(desc, 2, pd_word_(name));
  pd_close_(desc, start);
}
/* Give a slot the variables of a forward slot ("X"), or their gradients ("X@GRAD"), which join grad_to_var.
 * An unwanted gradient is not written: it is dropped or, in a slot of several, becomes @EMPTY@. */
static inline void pd_connect(PD_Buffer *desc, int side, const char *slot, const char *source) {
  PD_Call *call = desc->call;
  size_t length = strlen(source), start = pd_open_(desc, side, slot);
  int is_grad = length > 5 && !strcmp(source + length - 5, "@GRAD");
  const char *forward = pd_text_(call, pd_bytes_(source, is_grad ? length - 5 : length), ""), *name;
  for (int i = 0; (name = pd_variable(call, forward, i, "")); i++) {
    const char *chosen = pd_text_(call, pd_word_(name), is_grad ? "@GRAD" : "");
    int empty = !strcmp(name, "@EMPTY@");
    for (const char *const *unwanted = call->no_grad_set; side == PD_OUTPUT && *unwanted; unwanted++)
      empty |= !strcmp(*unwanted, chosen);
    if (is_grad && !empty) pd_put_pair_(&call->grad_to_var, chosen, name);
    if (!empty || pd_variable(call, forward, 1, "")) pd_put_bytes_(desc, 2, pd_word_(empty ? "@EMPTY@" : chosen));
  }
  pd_close_(desc, start);
}
/* Copy the attributes that the forward op declares. */
static inline void pd_copy_attrs(PD_Buffer *desc) {
  PD_Field_ attr;
  for (PD_Bytes_ rest = pd_view_(&desc->call->desc); pd_next_(&rest, 4, &attr);)
    if (pd_find_(&desc->call->op->proto, 4, pd_field_(attr.bytes, 1).bytes).data) pd_put_bytes_(desc, 4, attr.bytes);
}
static inline void pd_put_double_(PD_Buffer *to, int number, double value) {
  union { double real; uint64_t bits; } wide = {value};
  uint8_t bytes[8];
  for (int i = 0; i < 8; i++) bytes[i] = (uint8_t)(wide.bits >> 8 * i);
  pd_put_varint_(to, (uint64_t)number << 3 | 1), pd_put_(to, bytes, 8);
}
static inline void pd_put_string_(PD_Buffer *to, int number, const char *s) { pd_put_bytes_(to, number, pd_word_(s)); }
/* These write the widest type; the host converts it to the declared one. */
#define PD_SETTERS_(T, one, many, put, type, field, list_type, list_field)                    \
  static inline void one(PD_Buffer *desc, const char *name, T value) {                        \
    size_t start = pd_open_(desc, 4, name);                                                   \
    pd_put_int_(desc, 2, type), put(desc, field, value), pd_close_(desc, start);              \
  }                                                                                           \
  static inline void many(PD_Buffer *desc, const char *name, T const *values, size_t count) { \
    size_t start = pd_open_(desc, 4, name);                                                   \
    for (size_t i = 0; i < count; i++) put(desc, list_field, values[i]);                      \
    pd_put_int_(desc, 2, list_type), pd_close_(desc, start);                                  \
  }
PD_SETTERS_(int64_t, pd_set_int, pd_set_ints, pd_put_int_, PD_ATTR_LONG, 13, PD_ATTR_LONGS, 15)
PD_SETTERS_(double, pd_set_float, pd_set_floats, pd_put_double_, PD_ATTR_FLOAT64, 19, PD_ATTR_FLOAT64S, 16)
PD_SETTERS_(const char *, pd_set_string, pd_set_strings, pd_put_string_, PD_ATTR_STRING, 5, PD_ATTR_STRINGS, 8)

/* ---- The usual gradient ---- */

static inline void pd_default_grad_maker_(PD_Call *call) {
  PD_Buffer *desc = pd_grad_desc(call, pd_name_(call, pd_view_(&call->op->proto), "_grad"));
  PD_Field_ slot;
  for (int side = PD_INPUT; side <= PD_OUTPUT; side++)
    for (PD_Bytes_ rest = pd_view_(&call->op->proto); pd_next_(&rest, side + 1, &slot);) {
      const char *name = pd_name_(call, slot.bytes, ""), *grad = pd_name_(call, slot.bytes, "@GRAD");
      pd_connect(desc, PD_INPUT, name, name);
      if (!pd_field_(slot.bytes, 4).value) pd_connect(desc, side == PD_INPUT ? PD_OUTPUT : PD_INPUT, grad, grad);
    }
  pd_copy_attrs(desc);
}
/* Declare `<type>_grad` for a fully declared op, and give that op its maker. Only the kernels are left to set. They get
 * the op's attributes, inputs, outputs and the gradients of all but intermediate outputs, and write `<input>@GRAD`. */
static inline PD_OpInfo *pd_grad_op(PD_OpInfo *op) {
  PD_Call *library = op->proto.call;
  PD_OpInfo *grad = pd_op(library, pd_name_(library, pd_view_(&op->proto), "_grad"), "The gradient of its namesake.");
  PD_Field_ item;
  for (int side = PD_INPUT; side <= PD_OUTPUT; side++)
    for (PD_Bytes_ rest = pd_view_(&op->proto); pd_next_(&rest, side + 1, &item);) {
      int flags = (int)(pd_field_(item.bytes, 3).value | pd_field_(item.bytes, 5).value << 2);
      const char *name = pd_name_(library, item.bytes, "@GRAD");
      pd_slot_(grad, PD_INPUT, pd_name_(library, item.bytes, ""), flags, pd_field_(item.bytes, 2).bytes);
      if (side == PD_INPUT) pd_output(grad, name, flags | PD_DISPENSABLE, "The gradient of that input.");
      else if (!pd_field_(item.bytes, 4).value) pd_input(grad, name, flags, "The gradient of that output.");
    }
  for (PD_Bytes_ rest = pd_view_(&op->proto); pd_next_(&rest, 4, &item);) pd_put_bytes_(&grad->proto, 4, item.bytes);
  pd_put_(&grad->defaults, op->defaults.data, op->defaults.size);
  grad->forward = op, op->grad_maker = pd_default_grad_maker_;
  return grad;
}

#endif
