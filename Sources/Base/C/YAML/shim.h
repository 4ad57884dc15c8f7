#include <sys/select.h>

#include <yaml.h>
