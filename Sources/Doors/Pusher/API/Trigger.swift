import JSON
import Signals
import Text

/// A call to `/events`, or an item of a batch: one event for each channel that it names.
struct Trigger {
    private static let mostChannels = 100
    private static let longestBatch = 10

    private(set) var events: [ChannelEvent] = []
    let info: [ChannelAttribute]

    init(_ fields: JSONValue, limits: AppLimits) throws(APIError) {
        guard let name = fields["name"]?.string else { throw .badRequest("'name' is missing or not a string") }
        guard let data = fields["data"]?.string else { throw .badRequest("'data' is missing or not a string") }
        do { try limits.check(size: data.utf8.count, of: "'data'") } catch { throw APIError(error) }
        info = try Self.info(in: fields)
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

    /// One bad item refuses the whole batch.
    static func batch(_ fields: JSONValue, limits: AppLimits) throws(APIError) -> [Trigger] {
        guard let items = fields["batch"]?.array, items.count <= longestBatch else {
            throw .badRequest("give 'batch' as a list of up to \(longestBatch) events")
        }
        var batch: [Trigger] = []
        for item in items {
            do throws(APIError) {
                guard item["channel"] != nil, item["channels"] == nil else { throw .badRequest("give one 'channel'") }
                batch.append(try Trigger(item, limits: limits))
            } catch {
                throw APIError(status: error.status, message: "batch[\(batch.count)]: \(error.message)")
            }
        }
        return batch
    }

    private static func info(in fields: JSONValue) throws(APIError) -> [ChannelAttribute] {
        guard let value = fields["info"], value != .null else { return [] }
        guard let info = value.string else { throw .badRequest("'info' is not a string") }
        // It would be the cache from before this event.
        return try ChannelAttribute.list(info).filter { $0 != .cache }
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
            guard let channel = name.string.flatMap({ ChannelName($0) }) else {
                throw .badRequest("\(name.text.excerpt): \(ChannelName.rule)")
            }
            if !channels.contains(channel) { channels.append(channel) }
        }
        return channels
    }
}
