#include "ConsoleFiles.h"

#pragma clang diagnostic ignored "-Wc23-extensions"

static const unsigned char index_html[] = {
#embed "web/index.html"
};
static const unsigned char login_html[] = {
#embed "web/login.html"
};
static const unsigned char console_css[] = {
#embed "web/console.css"
};
static const unsigned char icon_svg[] = {
#embed "web/icon.svg"
};
static const unsigned char main_js[] = {
#embed "web/main.js"
};
static const unsigned char dom_js[] = {
#embed "web/dom.js"
};
static const unsigned char link_js[] = {
#embed "web/link.js"
};
static const unsigned char sky_js[] = {
#embed "web/sky.js"
};
static const unsigned char roster_js[] = {
#embed "web/roster.js"
};
static const unsigned char map_js[] = {
#embed "web/map.js"
};
static const unsigned char feed_js[] = {
#embed "web/feed.js"
};
static const unsigned char moderation_js[] = {
#embed "web/moderation.js"
};
static const unsigned char composer_js[] = {
#embed "web/composer.js"
};
static const unsigned char status_js[] = {
#embed "web/status.js"
};

// From Debian's libjs-leaflet.
static const unsigned char leaflet_js[] = {
#embed "/usr/share/javascript/leaflet/leaflet.min.js"
};
static const unsigned char leaflet_css[] = {
#embed "/usr/share/javascript/leaflet/leaflet.css"
};

#define FILE_OF(name, bytes) {name, bytes, sizeof bytes}

static const ConsoleFile files[] = {
    FILE_OF("index.html", index_html),
    FILE_OF("login.html", login_html),
    FILE_OF("console.css", console_css),
    FILE_OF("icon.svg", icon_svg),
    FILE_OF("main.js", main_js),
    FILE_OF("dom.js", dom_js),
    FILE_OF("link.js", link_js),
    FILE_OF("sky.js", sky_js),
    FILE_OF("roster.js", roster_js),
    FILE_OF("map.js", map_js),
    FILE_OF("feed.js", feed_js),
    FILE_OF("composer.js", composer_js),
    FILE_OF("moderation.js", moderation_js),
    FILE_OF("status.js", status_js),
    FILE_OF("leaflet.js", leaflet_js),
    FILE_OF("leaflet.css", leaflet_css),
};

const ConsoleFile *console_file(size_t index) { return index < sizeof files / sizeof *files ? &files[index] : NULL; }
