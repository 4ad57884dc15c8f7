import Bridge
import Net
import Signals

/// The limits of every part, which the file has in one flat section.
struct Limits {
    var net = NetLimits()
    var app = AppLimits()
    var bridge = BridgeLimits()
    var guests: Int?
}

extension Limits {
    init(_ section: Section) {
        section.set(&net.connections, "connections", .count)
        section.set(&net.headerSize, "header_size", .size)
        section.set(&net.headerTime, "header_time", .duration)
        section.set(&net.bodySize, "body_size", .size)
        section.set(&net.bodyTime, "body_time", .duration)
        section.set(&net.idleTime, "idle_time", .duration)
        section.set(&net.messageSize, "message_size", .size)
        section.set(&net.sendQueue, "send_queue", .size)
        section.set(&net.totalSendQueue, "total_send_queue", .size)

        section.set(&app.payloadSize, "payload_size", .size)
        // The JSON scanner recurses, so the stack sets a ceiling.
        section.set(&app.jsonDepth, "json_depth", .integer(4...256))
        section.set(&app.subscriptions, "subscriptions", .count)
        section.set(&app.messagesPerSecond, "messages_per_second", .count)

        section.set(&bridge.rooms, "rooms", .count)
        section.set(&bridge.members, "members", .count)
        section.set(&bridge.positions, "positions", .count)
        section.set(&bridge.topicsPerUser, "topics_per_user", .count)
        section.set(&bridge.eventIDs, "event_ids", .count)
        section.set(&bridge.outbox, "outbox", .size)

        guests = section.value("guests", .count)
    }
}
