/* Keeps outputs from replacing inputs and models. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"

/* Links and other spellings of a path all lead to the same identity. */
typedef struct identity {
  dev_t device;
  ino_t inode;
} identity;

static void *protected_files;

static int compare_identities(const void *first, const void *second) {
  const identity *a = first, *b = second;
  if (a->device != b->device) return a->device < b->device ? -1 : 1;
  return (a->inode > b->inode) - (a->inode < b->inode);
}

static bool is_protected(const struct stat *status) {
  return tfind(&(identity){status->st_dev, status->st_ino}, &protected_files, compare_identities);
}

void protect_file(const char *path) {
  struct stat status;
  int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status);
  if (failed || !S_ISREG(status.st_mode) || is_protected(&status)) return;
  identity *added = allocate(1, sizeof *added);
  *added = (identity){status.st_dev, status.st_ino};
  if (!tsearch(added, &protected_files, compare_identities)) exit_for_memory();
}

/* A FlatBuffer has its identifier after the offset of its root. */
static bool is_model(const char *path) {
  char head[8];
  FILE *file = fopen(path, "rb");
  size_t size = file ? fread(head, 1, sizeof head, file) : 0;
  if (file) fclose(file);
  return has_magic((bytes){head, size}, 4, "TFL3") || has_extension(path, ".tflite");
}

bool may_replace(const char *path) {
  struct stat status;
  if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return true;
  if (is_model(path)) {
    return fail("%s is a model, and an output will not replace it; name another file", path);
  }
  return !is_protected(&status) ||
         fail("%s is read by this command, so an output will not replace it; write elsewhere",
              path);
}
