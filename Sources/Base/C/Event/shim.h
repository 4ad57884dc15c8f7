// First, or debug builds fail on fd_set.
#include <sys/select.h>

#include <event2/dns.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <event2/util.h>
