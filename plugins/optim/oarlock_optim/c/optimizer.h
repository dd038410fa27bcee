/* Oarlock's optimizer library. Link with -L DIR -lpaddle_optimizer.
 *
 * A call that fails returns NULL or PADDLE_ERROR, prints one line to stderr, and leaves the weights and the optimizer
 * as they were. Any thread may call any function; calls on one optimizer take turns.
 */
#ifndef PADDLE_OPTIMIZER_H
#define PADDLE_OPTIMIZER_H

#ifdef __cplusplus
extern "C" {
#endif

/* Only the two floating-point types are accepted. */
typedef enum {
  PADDLE_ELEMENT_TYPE_INT32 = 0,
  PADDLE_ELEMENT_TYPE_UINT32 = 1,
  PADDLE_ELEMENT_TYPE_INT64 = 2,
  PADDLE_ELEMENT_TYPE_UINT64 = 3,
  PADDLE_ELEMENT_TYPE_FLOAT32 = 4,
  PADDLE_ELEMENT_TYPE_FLOAT64 = 5
} paddle_element_type;

#define PADDLE_SUCCESS 0
#define PADDLE_ERROR (-1)

typedef struct paddle_optimizer paddle_optimizer;

/* `config` is a serialized OptimizerConfig. `weights` is borrowed: it is updated in place, must outlive the optimizer
 * and is never freed. `state` is NULL, with length 0, or a result of paddle_optimizer_get_state, which then overwrites
 * the weights. `config` and `state` are not needed after the call. */
paddle_optimizer *paddle_create_optimizer(const unsigned char *config, int config_bytes, paddle_element_type type,
                                          void *weights, int weights_bytes, const char *state, int state_bytes);

/* Takes one step. The gradient is finite, and has the type and size of the weights. */
int paddle_update_parameter(paddle_optimizer *optimizer, paddle_element_type type, const void *gradient,
                            int gradient_bytes);

/* Stores the borrowed pointer in *weights, and returns the number of ELEMENTS. */
int paddle_optimizer_get_weights(paddle_optimizer *optimizer, void **weights);

/* Stores a new block in *state, which the caller must free(), and returns the number of BYTES. On an error it stores
 * NULL. */
int paddle_optimizer_get_state(paddle_optimizer *optimizer, const char **state);

/* Releasing NULL does nothing. Any use of a released handle is an error, a second release too. */
int paddle_release_optimizer(paddle_optimizer *optimizer);

/* The message of this thread's latest failure, or "". The library owns it, and the next failure overwrites it. */
const char *paddle_optimizer_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
