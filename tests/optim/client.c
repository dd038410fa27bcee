/* A user of the C library, in the common part of C99 and C++. Its argument names the check to run. */
#define _POSIX_C_SOURCE 200809L
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "optimizer.h"

#define CHECK(condition)                       \
  if (!(condition)) {                          \
    printf("%d: %s\n", __LINE__, #condition);  \
    exit(1);                                   \
  }
#define FAILS(condition, words) CHECK((condition) && strstr(paddle_optimizer_last_error(), words))
#define F32 PADDLE_ELEMENT_TYPE_FLOAT32
#define F64 PADDLE_ELEMENT_TYPE_FLOAT64
#define N 8

/* Protobuf by hand. Doubles are little-endian. */
#define HALF "\0\0\0\0\0\0\xe0\x3f"
#define SMALL "\0\0\0\0\0\0\x90\x3f" /* 1/64 */
#define CONSTANT "\x62\x09\x09" HALF
#define LINEAR "\x58\x01\x6a\x12\x09" HALF "\x11" SMALL
#define CONFIG(text) {(const unsigned char *)text, sizeof text - 1}
enum { SGD, MOMENTUM, NESTEROV, ADADELTA, ADAGRAD, ADAM, KINDS };
static const struct {
  const unsigned char *data;
  int size;
} configs[KINDS] = {
    CONFIG("\x08\x01" CONSTANT),
    CONFIG("\x08\x01\x1a\x0a\xa9\x01" HALF CONSTANT),
    CONFIG("\x08\x01\x1a\x0d\xa9\x01" HALF "\xc0\x01\x01" LINEAR),
    CONFIG("\x08\x02" LINEAR),
    CONFIG("\x08\x03" CONSTANT),
    CONFIG("\x08\x04" LINEAR),
};

typedef union {
  float f32[2 * N]; /* The second half must never be touched. */
  double f64[N];
} Buffer;

static Buffer noise(paddle_element_type type, int seed) {
  Buffer buffer;
  memset(&buffer, 0x3f, sizeof buffer);
  for (int i = 0; i < N; i++) {
    double value = ((seed * 31 + i * 17) % 23 - 11) / 7.0;
    if (type == F32) buffer.f32[i] = (float)value;
    else buffer.f64[i] = value;
  }
  return buffer;
}

static int bytes(paddle_element_type type) { return N * (type == F32 ? 4 : 8); }

static paddle_optimizer *create(int kind, paddle_element_type type, Buffer *weights, const char *state, int size) {
  return paddle_create_optimizer(configs[kind].data, configs[kind].size, type, weights, bytes(type), state, size);
}

static void train(paddle_optimizer *optimizer, paddle_element_type type, int from, int to) {
  for (int step = from; step < to; step++) {
    Buffer gradient = noise(type, step);
    CHECK(paddle_update_parameter(optimizer, type, &gradient, bytes(type)) == PADDLE_SUCCESS);
  }
}

static void resume(int kind, paddle_element_type type) {
  const Buffer start = noise(type, 99);
  Buffer whole = start, resumed = noise(type, 98);
  const char *state;
  void *pointer;
  paddle_optimizer *first = create(kind, type, &whole, NULL, 0);
  CHECK(paddle_optimizer_get_weights(first, &pointer) == N && pointer == &whole);
  train(first, type, 0, 2);
  int size = paddle_optimizer_get_state(first, &state);
  train(first, type, 2, 4);
  CHECK(paddle_release_optimizer(first) == PADDLE_SUCCESS);
  paddle_optimizer *second = create(kind, type, &resumed, state, size);
  free((void *)state);
  train(second, type, 2, 4);
  CHECK(paddle_release_optimizer(second) == PADDLE_SUCCESS);
  CHECK(!memcmp(&whole, &resumed, sizeof whole) && memcmp(&whole, &start, sizeof whole));
  CHECK(type == F64 || !memcmp(whole.f32 + N, start.f32 + N, N * 4));
}

static void results(void) {
  for (int kind = 0; kind < KINDS; kind++) resume(kind, F32), resume(kind, F64);

  Buffer weights = noise(F64, 1), start = weights, gradient = noise(F64, 0);
  train(create(SGD, F64, &weights, NULL, 0), F64, 0, 1);
  for (int i = 0; i < N; i++) CHECK(weights.f64[i] == start.f64[i] - 0.5 * gradient.f64[i]);

  CHECK(signal(SIGINT, SIG_DFL) == SIG_DFL && signal(SIGPIPE, SIG_DFL) == SIG_DFL);
  CHECK(!strcmp(setlocale(LC_ALL, NULL), "C"));
}

static void errors(void) {
  Buffer other = noise(F32, 1), weights = noise(F32, 2), g = noise(F32, 3);
  const Buffer start = weights;
  const char *state, *before, *after;
  void *pointer;
  int size = paddle_optimizer_get_state(create(ADAGRAD, F32, &other, NULL, 0), &state);
  const unsigned char *sgd = configs[SGD].data;

  FAILS(!paddle_create_optimizer((const unsigned char *)"\xff", 1, F32, &weights, 32, NULL, 0), "config is cut");
  FAILS(!paddle_create_optimizer(NULL, 2, F32, &weights, 32, NULL, 0), "config is null");
  FAILS(!paddle_create_optimizer(sgd, -1, F32, &weights, 32, NULL, 0), "negative size");
  FAILS(!paddle_create_optimizer(sgd, 2, F32, NULL, 32, NULL, 0), "buffer is null");
  FAILS(!paddle_create_optimizer(sgd, 2, F32, &weights, -4, NULL, 0), "negative size");
  FAILS(!paddle_create_optimizer(sgd, 2, F32, &weights, 30, NULL, 0), "30 bytes");
  FAILS(!create(SGD, PADDLE_ELEMENT_TYPE_INT32, &weights, NULL, 0), "found int32");
  FAILS(!create(SGD, (paddle_element_type)7, &weights, NULL, 0), "unknown element type");
  FAILS(!create(ADAGRAD, F32, &weights, state, size - 1), "cut");
  FAILS(!create(ADAGRAD, F32, &weights, state, 0), "cut");
  FAILS(!create(ADAGRAD, F32, &weights, NULL, size), "state is null");
  FAILS(!create(ADAGRAD, F64, &weights, state, size), "is float32");
  FAILS(!create(MOMENTUM, F32, &weights, state, size), "written by Adagrad");

  paddle_optimizer *stale = create(ADAM, F32, &weights, NULL, 0);
  CHECK(paddle_release_optimizer(stale) == PADDLE_SUCCESS && paddle_release_optimizer(NULL) == PADDLE_SUCCESS);
  paddle_optimizer *adam = create(ADAM, F32, &weights, NULL, 0);
  size = paddle_optimizer_get_state(adam, &before);
  FAILS(paddle_update_parameter(adam, F32, &g, 28) == PADDLE_ERROR, "shape (7,)");
  FAILS(paddle_update_parameter(adam, F32, &g, 36) == PADDLE_ERROR, "shape (9,)");
  FAILS(paddle_update_parameter(adam, F64, &g, 64) == PADDLE_ERROR, "is float64");
  FAILS(paddle_update_parameter(adam, F32, NULL, 32) == PADDLE_ERROR, "gradient is null");
  FAILS(paddle_optimizer_get_weights(adam, NULL) == PADDLE_ERROR, "weights is null");
  FAILS(paddle_optimizer_get_state(adam, NULL) == PADDLE_ERROR, "state is null");
  FAILS(paddle_update_parameter(NULL, F32, &g, 32) == PADDLE_ERROR, "handle is null");
  FAILS(paddle_optimizer_get_weights(NULL, &pointer) == PADDLE_ERROR, "handle is null");
  FAILS(paddle_optimizer_get_state(NULL, &state) == PADDLE_ERROR && !state, "handle is null");
  FAILS(paddle_update_parameter(stale, F32, &g, 32) == PADDLE_ERROR, "released");
  FAILS(paddle_release_optimizer(stale) == PADDLE_ERROR, "released");

  CHECK(!memcmp(&weights, &start, sizeof start));
  CHECK(paddle_optimizer_get_state(adam, &after) == size && !memcmp(before, after, size));
}

static paddle_optimizer *shared;

static void *work(void *own) {
  resume(ADAM, F32);
  double ones[N] = {1, 1, 1, 1, 1, 1, 1, 1};
  for (int i = 0; !own && i < 500; i++) CHECK(paddle_update_parameter(shared, F64, ones, 64) == PADDLE_SUCCESS);
  CHECK(!*paddle_optimizer_last_error());
  return NULL;
}

static void in_threads(void *own) {
  pthread_t ids[4];
  for (int i = 0; i < 4; i++) CHECK(!pthread_create(&ids[i], NULL, work, own));
  for (int i = 0; i < 4; i++) pthread_join(ids[i], NULL);
}

static void threads(void) {
  Buffer weights;
  memset(&weights, 0, sizeof weights);
  in_threads(&weights); /* They race to start Python, and the winner is gone when the rest runs. */
  shared = create(SGD, F64, &weights, NULL, 0);
  FAILS(paddle_update_parameter(shared, F64, NULL, 0) == PADDLE_ERROR, "null");
  in_threads(NULL);
  for (int i = 0; i < N; i++) CHECK(weights.f64[i] == -0.5 * 4 * 500);
}

/* Python keeps small objects outside malloc's heap, so count the resident pages too. */
static void print_memory(void) {
  long pages;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%*d %ld", &pages) == 1);
  fclose(file);
  struct mallinfo2 heap = mallinfo2();
  printf("%zu %ld\n", heap.uordblks + heap.hblkhd, pages * sysconf(_SC_PAGESIZE));
}

static void leaks(void) {
  Buffer weights = noise(F32, 0);
  paddle_optimizer *adam = create(ADAM, F32, &weights, NULL, 0);
  for (int warm = 0; warm < 2; warm++) {
    train(adam, F32, 0, warm ? 100000 : 2000);
    for (int round = 0; round < (warm ? 1500 : 300); round++) resume(round % KINDS, F32);
    print_memory();
  }
}

int main(int count, char **words) {
  CHECK(count == 2);
  if (!strcmp(words[1], "results")) results();
  else if (!strcmp(words[1], "errors")) errors();
  else if (!strcmp(words[1], "threads")) threads();
  else if (!strcmp(words[1], "leaks")) leaks();
  else return paddle_update_parameter(NULL, F32, NULL, 0) == PADDLE_ERROR ? 3 : 0;
  return 0;
}
