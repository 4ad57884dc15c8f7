#include <sys/select.h>

#include <wslay/wslay.h>
