#include <sys/select.h>

#include <csv.h>
