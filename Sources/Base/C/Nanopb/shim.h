#include <sys/select.h>

// Debian 13 has them in a folder.
#if __has_include(<nanopb/pb_decode.h>)
#include <nanopb/pb_decode.h>
#include <nanopb/pb_encode.h>
#else
#include <pb_decode.h>
#include <pb_encode.h>
#endif
