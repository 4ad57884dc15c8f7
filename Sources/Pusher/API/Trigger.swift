import JSON
import Signals
import Text

/// The body of `POST /apps/<id>/events`: one event for each channel that it names.
struct Trigger {
    private static let mostChannels = 100

    private(set) var events: [ChannelEvent] = []

    init(parsing body: Bytes, limits: AppLimits) throws(APIError) {
        let fields: JSONValue
        do { fields = try JSONValue(parsing: body, maxDepth: limits.jsonDepth) } catch {
            throw .badRequest("cannot read the body: \(error)")
        }
        try self.init(fields, limits: limits)
    }

    init(_ fields: JSONValue, limits: AppLimits) throws(APIError) {
        guard let name = fields["name"]?.string else { throw .badRequest("'name' is missing or not a string") }
        guard let data = fields["data"]?.string else { throw .badRequest("'data' is missing or not a string") }
        guard data.utf8.count <= limits.payloadSize else {
            throw .tooLarge("'data' is over \(limits.payloadSize) bytes")
        }
        let except = try Self.socket(in: fields)
        for channel in try Self.channels(in: fields) {
            do {
                var event = try ChannelEvent(channel: channel, name: name, data: data)
                event.except = except
                events.append(event)
            } catch {
                throw .badRequest(error.description)
            }
        }
    }

    private static func socket(in fields: JSONValue) throws(APIError) -> String? {
        guard let value = fields["socket_id"], value != .null else { return nil }
        guard let socket = value.string, SocketID.isWellFormed(socket) else { throw .badRequest(SocketID.rule) }
        return socket
    }

    private static func channels(in fields: JSONValue) throws(APIError) -> [ChannelName] {
        let names = fields["channels"]?.array ?? fields["channel"].map { [$0] } ?? []
        guard (1...mostChannels).contains(names.count) else {
            throw .badRequest("give 'channel', or 'channels' as a list of 1 to \(mostChannels)")
        }
        var channels: [ChannelName] = []
        for name in names {
            guard let channel = name.string.flatMap(ChannelName.init) else {
                throw .badRequest("\(name.text.excerpt): \(ChannelName.rule)")
            }
            if !channels.contains(channel) { channels.append(channel) }
        }
        return channels
    }
}
