#include <sys/select.h>

#include <cjose/jwk.h>
#include <cjose/jws.h>
