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
static const unsigned char age_js[] = {
#embed "web/age.js"
};
static const unsigned char user_js[] = {
#embed "web/user.js"
};
static const unsigned char card_js[] = {
#embed "web/card.js"
};
static const unsigned char zones_js[] = {
#embed "web/zones.js"
};
static const unsigned char sources_js[] = {
#embed "web/sources.js"
};
static const unsigned char graticule_js[] = {
#embed "web/graticule.js"
};
static const unsigned char pin_js[] = {
#embed "web/pin.js"
};
static const unsigned char rooms_js[] = {
#embed "web/rooms.js"
};
static const unsigned char alerts_js[] = {
#embed "web/alerts.js"
};
static const unsigned char filter_js[] = {
#embed "web/filter.js"
};
static const unsigned char row_js[] = {
#embed "web/row.js"
};
static const unsigned char order_js[] = {
#embed "web/order.js"
};
static const unsigned char board_css[] = {
#embed "web/board.css"
};
static const unsigned char journey_js[] = {
#embed "web/journey.js"
};
static const unsigned char trail_js[] = {
#embed "web/trail.js"
};
static const unsigned char timeline_js[] = {
#embed "web/timeline.js"
};
static const unsigned char track_js[] = {
#embed "web/track.js"
};
static const unsigned char track_css[] = {
#embed "web/track.css"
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
    FILE_OF("age.js", age_js),
    FILE_OF("user.js", user_js),
    FILE_OF("card.js", card_js),
    FILE_OF("zones.js", zones_js),
    FILE_OF("sources.js", sources_js),
    FILE_OF("graticule.js", graticule_js),
    FILE_OF("pin.js", pin_js),
    FILE_OF("rooms.js", rooms_js),
    FILE_OF("alerts.js", alerts_js),
    FILE_OF("filter.js", filter_js),
    FILE_OF("row.js", row_js),
    FILE_OF("order.js", order_js),
    FILE_OF("board.css", board_css),
    FILE_OF("journey.js", journey_js),
    FILE_OF("trail.js", trail_js),
    FILE_OF("timeline.js", timeline_js),
    FILE_OF("track.js", track_js),
    FILE_OF("track.css", track_css),
    FILE_OF("leaflet.js", leaflet_js),
    FILE_OF("leaflet.css", leaflet_css),
};

const ConsoleFile *console_file(size_t index) { return index < sizeof files / sizeof *files ? &files[index] : NULL; }
