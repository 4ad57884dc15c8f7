import BrokerConnections
import BrokerProtocol
import Config
import HTTPDoor
import Net
import Signals

/// The limits of every part, which the file has in one flat section.
struct Limits {
    var net = NetLimits()
    var app = AppLimits()
    var presence = PresenceLimits()
    var outbox = BridgeSettings().outboxLimit
    var ofDoors: [String: Int] = [:]

    init(_ file: Section, doorKeys: [String]) {
        file.live.group("limits") { section in
            read(section)
            for key in doorKeys { ofDoors[key] = section.live.value(key, .count) }
        }
        net.batches = NetLimits.Batches(size: app.batchSize, paths: WebModule.batchPaths)
    }

    private mutating func read(_ section: Section) {
        section.live.set(&net.connections, "connections", .count)
        net.connectionsPerAddress = section.live.value("connections_per_address", .count)
        section.live.set(&net.headerSize, "header_size", .size)
        section.live.set(&net.headerTime, "header_time", .duration)
        section.live.set(&net.bodySize, "body_size", .size)
        section.live.set(&net.bodyTime, "body_time", .duration)
        section.live.set(&net.idleTime, "idle_time", .duration)
        section.live.set(&net.messageSize, "message_size", .size)
        section.live.set(&net.sendQueue, "send_queue", .size)
        section.live.set(&net.totalSendQueue, "total_send_queue", .size)
        section.live.set(&net.totalReceiveBuffer, "total_receive_buffer", .size)

        // The broker's connections are opened with it.
        section.fixed(&app.payloadSize, "payload_size", .size)
        section.fixed(&app.batchSize, "batch_size", .size)
        section.live.set(&app.guestPayloadSize, "guest_payload_size", .size)
        // The JSON scanner recurses, so the stack sets a ceiling.
        section.live.set(&app.jsonDepth, "json_depth", .integer(4...256))
        section.live.set(&app.subscriptions, "subscriptions", .count)
        section.live.set(&app.messagesPerSecond, "messages_per_second", .count)

        section.live.set(&presence.rooms, "rooms", .count)
        section.live.set(&presence.members, "members", .count)
        section.live.set(&presence.positions, "positions", .count)
        section.live.set(&presence.seen, "seen", .count)
        section.live.set(&presence.zones, "zones", .count)
        section.live.set(&presence.memberData, "member_data", .size)
        section.live.set(&presence.positionData, "position_data", .size)
        section.live.set(&presence.topicsPerUser, "topics_per_user", .count)
        section.live.set(&presence.eventIDs, "event_ids", .count)
        section.live.set(&outbox, "outbox", .size)
    }
}
