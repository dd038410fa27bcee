/* The C half of the library: it starts Python, then hands each call to embedded.py.
 *
 * build.py places this inside the module that cffi generates, and defines PYTHON_EXECUTABLE and PYTHON_PATH.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "optimizer.h"

/* Defined by cffi, from embedded.py. */
static uintptr_t py_create(const void *, int, int, void *, int, const void *, int);
static int py_update(uintptr_t, int, const void *, int);
static int py_get_weights(uintptr_t, void **);
static int py_get_state(uintptr_t, const char **);
static int py_release(uintptr_t);

static __thread char last_error[1024];
static char startup_error[sizeof last_error];

static void report(const char *message) {
  snprintf(last_error, sizeof last_error, "%s", message);
  fprintf(stderr, "paddle_optimizer: %s\n", last_error);
}

static void fail_startup(const char *cause) {
  snprintf(startup_error, sizeof startup_error, "cannot start in %s (%.*s); run `oarlock optim build` again",
           PYTHON_EXECUTABLE, (int)strcspn(cause, "\n"), cause);
}

/* cffi would start whichever Python the environment points to. We want the one that built us, with its packages, and
 * the program's locale, signals and streams left alone. */
static PyStatus start_interpreter(void) {
  static const char *const path[] = {PYTHON_PATH, NULL};
  PyPreConfig preconfig;
  PyPreConfig_InitIsolatedConfig(&preconfig);
  preconfig.utf8_mode = 1;
  PyStatus status = Py_PreInitialize(&preconfig);
  if (PyStatus_Exception(status)) return status;

  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.module_search_paths_set = 1;
  status = PyConfig_SetBytesString(&config, &config.executable, PYTHON_EXECUTABLE);
  if (!PyStatus_Exception(status)) status = PyConfig_SetBytesString(&config, &config.program_name, PYTHON_EXECUTABLE);
  for (int i = 0; path[i] && !PyStatus_Exception(status); i++) {
    wchar_t *entry = Py_DecodeLocale(path[i], NULL);
    status = entry ? PyWideStringList_Append(&config.module_search_paths, entry) : PyStatus_NoMemory();
    PyMem_RawFree(entry);
  }
  if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  return status;
}

/* cffi would answer a failed import with a traceback, so find out first. */
static int import(const char *name) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *module = PyImport_ImportModule(name);
  int imported = module != NULL;
  if (!imported) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = PyObject_Repr(value);
    const char *cause = text ? PyUnicode_AsUTF8(text) : NULL;
    fail_startup(cause ? cause : name);
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
  }
  Py_XDECREF(module);
  PyGILState_Release(gil);
  return imported;
}

static void start(void) {
  if (!Py_IsInitialized()) {
    /* Extension modules look for Python's symbols among the global ones, where a dlopen of this library puts none. */
    Dl_info libpython;
    if (dladdr((void *)Py_IsInitialized, &libpython)) dlopen(libpython.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);

    PyStatus status = start_interpreter();
    if (PyStatus_Exception(status)) {
      fail_startup(status.err_msg ? status.err_msg : "Python exited");
      return;
    }
    PyEval_SaveThread();

    /* The first import of `signal` takes over Ctrl-C, whatever the configuration says. */
    struct sigaction interrupt;
    sigaction(SIGINT, NULL, &interrupt);
    int imported = import("signal");
    sigaction(SIGINT, &interrupt, NULL);
    if (!imported) return;
  }
  if (import("_cffi_backend") && import("oarlock_optim.c.embedded") && cffi_start_python() != 0)
    fail_startup("cffi failed");
}

/* After a failed start cffi returns zero from every call, and zero is PADDLE_SUCCESS. */
static int ready(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  if (startup_error[0]) report(startup_error);
  return !startup_error[0];
}

paddle_optimizer *paddle_create_optimizer(const unsigned char *config, int config_bytes, paddle_element_type type,
                                          void *weights, int weights_bytes, const char *state, int state_bytes) {
  if (!ready()) return NULL;
  return (paddle_optimizer *)py_create(config, config_bytes, (int)type, weights, weights_bytes, state, state_bytes);
}

int paddle_update_parameter(paddle_optimizer *optimizer, paddle_element_type type, const void *gradient,
                            int gradient_bytes) {
  return ready() ? py_update((uintptr_t)optimizer, (int)type, gradient, gradient_bytes) : PADDLE_ERROR;
}

int paddle_optimizer_get_weights(paddle_optimizer *optimizer, void **weights) {
  return ready() ? py_get_weights((uintptr_t)optimizer, weights) : PADDLE_ERROR;
}

int paddle_optimizer_get_state(paddle_optimizer *optimizer, const char **state) {
  if (state) *state = NULL;
  return ready() ? py_get_state((uintptr_t)optimizer, state) : PADDLE_ERROR;
}

int paddle_release_optimizer(paddle_optimizer *optimizer) {
  if (!optimizer) return PADDLE_SUCCESS;
  return ready() ? py_release((uintptr_t)optimizer) : PADDLE_ERROR;
}

const char *paddle_optimizer_last_error(void) { return last_error; }
