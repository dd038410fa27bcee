/* Loads the library as a foreign-function interface would: late, and with its symbols kept local. */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **words) {
  float weights[2] = {0, 0};
  void *library = dlopen(words[count - 1], RTLD_NOW | RTLD_LOCAL);
  void *(*create)(const char *, int, int, void *, int, const char *, int) = dlsym(library, "paddle_create_optimizer");
  return create("", 0, 4, weights, sizeof weights, NULL, 0) ? dlclose(library) : 1;
}
