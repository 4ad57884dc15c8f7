#if __has_include(<mosquitto/libmosquitto.h>)
// From 2.1 on, mqtt_protocol.h is a warning, and mosquitto.h and libcommon.h need cJSON's headers.
#define libmosqcommon_EXPORT
#include <mosquitto/libmosquitto.h>
#include <mosquitto/libcommon_properties.h>
#include <mosquitto/libcommon_string.h>
#else
#include <mosquitto.h>
#include <mqtt_protocol.h>
#endif
