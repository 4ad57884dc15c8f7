import Text
import Time

/// The last event of each cache channel, and whether the broker has it yet.
struct CacheTable {
    struct Entry: Equatable {
        let event: ChannelEvent
        let expiry: Seconds
        /// When the event was heard, until its record has been heard too.
        var unrecordedSince: Seconds?

        var size: Int { event.channel.text.utf8.count + event.name.utf8.count + event.data.utf8.count }
    }

    static let lifetime: Seconds = 1800
    /// How long a record may take to come back from the broker.
    static let recordDelay: Seconds = 2

    private var entries: [ChannelName: Entry] = [:]
    private(set) var size = 0

    var count: Int { entries.count }
    var unrecorded: [ChannelName] { entries.filter { $0.value.unrecordedSince != nil }.map(\.key) }

    func entry(for channel: ChannelName, at now: Seconds) -> Entry? {
        entries[channel].flatMap { $0.expiry > now ? $0 : nil }
    }

    mutating func eventHeard(_ event: ChannelEvent, at now: Seconds) {
        set(Entry(event: event, expiry: now + Self.lifetime, unrecordedSince: now))
    }

    /// False if the record is of an earlier event than one just heard, which it must not replace.
    mutating func recordHeard(_ event: ChannelEvent, lifetime: Seconds?, at now: Seconds) -> Bool {
        if let held = entries[event.channel], let since = held.unrecordedSince, now < since + Self.recordDelay,
            !(held.event.name.isExactly(event.name) && held.event.data.isExactly(event.data))
        {
            return false
        }
        set(Entry(event: event, expiry: now + min(lifetime ?? Self.lifetime, Self.lifetime)))
        return true
    }

    mutating func remove(_ channel: ChannelName) { size -= entries.removeValue(forKey: channel)?.size ?? 0 }

    mutating func removeExpired(at now: Seconds) {
        for (channel, entry) in entries where entry.expiry <= now { remove(channel) }
    }

    /// Over either limit, drops the oldest entries and names them. It frees a tenth, so that it seldom has to sort.
    mutating func evict(over capacity: (entries: Int, bytes: Int)) -> [ChannelName] {
        guard count > capacity.entries || size > capacity.bytes else { return [] }
        var evicted: [ChannelName] = []
        for (channel, _) in entries.sorted(by: { $0.value.expiry < $1.value.expiry }) {
            guard count > capacity.entries - capacity.entries / 10 || size > capacity.bytes - capacity.bytes / 10
            else { break }
            remove(channel)
            evicted.append(channel)
        }
        return evicted
    }

    private mutating func set(_ entry: Entry) {
        size += entry.size - (entries.updateValue(entry, forKey: entry.event.channel)?.size ?? 0)
    }
}
