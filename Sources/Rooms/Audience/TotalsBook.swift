import Containers
import Signals
import Time

/// Who wrote a room's totals.
package enum TotalsWriter: Sendable {
    case thisRun, anotherRun
    /// Someone has just set them, or started them again.
    case person
    /// They are replayed.
    case unknown
}

/// The totals of the rooms that this gateway hears. They outlast its connection, so that it can restore what a broker
/// has lost.
final class TotalsBook: RoomObserver {
    /// Set while this gateway leads.
    weak var keeper: TotalsKeeper?
    var known = ShardedDictionary<RoomName, Totals>()
    /// What was heard while nobody was known to lead, such as what waited for the broker to return. It is ours to add
    /// unless another gateway turns out to be counting.
    var unclaimed: [RoomName: Tally] = [:]
    private unowned let hub: Hub

    init(_ hub: Hub) { self.hub = hub }

    /// `more` are rooms that are about to be entered.
    func hasRoom(for room: RoomName, beside more: Int = 0) -> Bool {
        known[room] != nil || known.count + more < hub.rules.mostTotals || hub.rules.isNamed(room)
    }

    func heard(_ totals: Totals, in room: RoomName, from writer: TotalsWriter) {
        guard hasRoom(for: room) else { return }
        let isNews = writer == .person || known[room].map(totals.isAhead) != false
        if writer == .person || writer == .anotherRun { unclaimed[room] = nil }
        if writer != .thisRun { keeper?.heard(totals, in: room, from: writer, isNews: isNews) }
        if isNews { known[room] = totals }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard hub.standing == .unready || hub.standing == .undecided,
            let (signal, room, listed) = cheer(in: event, at: place),
            unclaimed[room] != nil || hasRoom(for: room, beside: unclaimed.count)
        else { return }
        unclaimed[room, default: Tally()].count(signal, listed: listed)
    }

    /// Nil unless it is a like or a reaction in a room with totals.
    func cheer(in event: RoomEvent, at place: Place) -> (signal: Signal, room: RoomName, listed: EmojiList?)? {
        guard let room = place.room, let signal = event.cheer else { return nil }
        let rules = hub.rules.audience(of: room)
        return rules.keepsTotals ? (signal, room, rules.allowed) : nil
    }
}
