#include <stddef.h>

/// One of the console's files, built into the executable.
typedef struct {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} ConsoleFile;

/// The file at an index, or NULL past the last.
const ConsoleFile *console_file(size_t index);
